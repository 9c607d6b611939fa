package geom

// Zones is a list of named areas, which may overlap.
type Zones struct{}
