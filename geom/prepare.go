package geom

import "github.com/pyro/pyro/fault"

// Prepare checks a shape and returns an equal one that is fit for many questions.
// A nil shape means [World]. Shapes from other packages are refused, because a server
// could not decode them.
func Prepare(shape Shape) (Shape, error) {
	switch s := shape.(type) {
	case nil:
		return World, nil
	case Box:
		if err := s.check(); err != nil {
			return nil, err
		}
		if normal := s.normal(); normal != s {
			return normal, nil
		}
		return shape, nil
	case Circle:
		if err := s.check(); err != nil {
			return nil, err
		}
		return new(s.disc()), nil
	case *disc:
		return s, nil
	case *Polygon:
		if s != nil && len(s.vertices) > 0 {
			return s, nil
		}
	case *Corridor:
		if s != nil && s.index != nil {
			return s, nil
		}
	case *union:
		if s.index != nil {
			return s, nil
		}
	case *Box:
		if s != nil {
			return Prepare(*s)
		}
	case *Circle:
		if s != nil {
			return Prepare(*s)
		}
	default:
		return nil, fault.Invalid.Errorf("%T is not a shape of package geom: use a Box, a Circle, a Polygon or a Corridor", shape)
	}
	return nil, fault.Invalid.Errorf("the shape is a nil or empty %T", shape)
}
