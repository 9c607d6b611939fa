package systems

// extern void duckInArea(void *, void *, void *);
import "C"

import (
	"errors"
	"unsafe"

	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/workload"
)

var duckAreas []workload.Area

// registerInArea adds in_area(number, lon, lat). It stands in for the spatial extension, a download that
// no package registry has, and tests whole vectors with Pyro's own indexed polygons.
func registerInArea(conn duck.Connection, areas []workload.Area) error {
	duckAreas = areas
	f := duck.CreateScalarFunction()
	defer duck.DestroyScalarFunction(&f)
	duck.ScalarFunctionSetName(f, "in_area")
	for _, t := range []duck.Type{duck.TypeBigInt, duck.TypeDouble, duck.TypeDouble} {
		duck.ScalarFunctionAddParameter(f, duck.CreateLogicalType(t))
	}
	duck.ScalarFunctionSetReturnType(f, duck.CreateLogicalType(duck.TypeBoolean))
	duck.ScalarFunctionSetFunction(f, C.duckInArea)
	if duck.RegisterScalarFunction(conn, f) == duck.StateError {
		return errors.New("DuckDB refuses the function in_area")
	}
	return nil
}

//export duckInArea
func duckInArea(_, input, output unsafe.Pointer) {
	chunk := duck.DataChunk{Ptr: input}
	n := duck.DataChunkGetSize(chunk)
	column := func(i duck.IdxT) unsafe.Pointer { return duck.VectorGetData(duck.DataChunkGetVector(chunk, i)) }
	area, lons, lats := duckAreas[*(*int64)(column(0))-1], unsafe.Slice((*float64)(column(1)), n), unsafe.Slice((*float64)(column(2)), n)
	inside := unsafe.Slice((*bool)(duck.VectorGetData(duck.Vector{Ptr: output})), n)
	for i := range inside {
		inside[i] = area.Contains(geom.Point{Lon: lons[i], Lat: lats[i]})
	}
}
