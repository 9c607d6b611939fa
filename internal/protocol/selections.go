package protocol

import (
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
)

// FromSelection returns a selection's message.
func FromSelection(s query.Selection) (_ *api.Selection, err error) {
	out := &api.Selection{Id: s.ID, Where: s.Where}
	out.From, out.To = FromRange(s.During)
	if out.Params, err = convertParams(s.Params, fromParam); err != nil {
		return nil, err
	}
	switch shape := s.Shape.(type) {
	case nil:
	case geom.Box:
		out.Shape = &api.Selection_Box{Box: fromRect(geom.Rect(shape))}
	case geom.Circle:
		out.Shape = &api.Selection_Circle{Circle: &api.Circle{Lon: shape.Center.Lon, Lat: shape.Center.Lat, Meters: shape.Meters}}
	default:
		encoded, err := encodeShape(shape)
		out.Shape = &api.Selection_EncodedShape{EncodedShape: encoded}
		return out, err
	}
	return out, nil
}

// FromRange returns the ends of a time range, and nil for one that is open.
func FromRange(r query.TimeRange) (from, to *timestamppb.Timestamp) {
	start, end := r.Micros()
	hasFrom, hasTo := r.Ends()
	if hasFrom {
		from = timestamp(start)
	}
	if hasTo {
		to = timestamp(end)
	}
	return from, to
}

// ToSelection is the reverse of FromSelection. Shapes are decoded through a cache.
func ToSelection(in *api.Selection, shapes *ShapeCache) (s query.Selection, err error) {
	if in == nil {
		return s, nil
	} else if err := RefuseUnknown(in); err != nil {
		return s, err
	}
	s.ID, s.Where = in.Id, in.Where
	if in.From != nil {
		s.During = query.Since(in.From.AsTime())
	}
	if in.To != nil {
		s.During = s.During.Before(in.To.AsTime())
	}
	if s.Params, err = convertParams(in.Params, shapes.toParam); err != nil {
		return s, err
	}
	switch shape := in.Shape.(type) {
	case *api.Selection_Box:
		s.Shape = geom.Box(toRect(shape.Box))
	case *api.Selection_Circle:
		s.Shape = toCircle(shape.Circle)
	case *api.Selection_Polygon:
		s.Shape, err = shapes.polygon(shape.Polygon)
	case *api.Selection_Corridor:
		s.Shape, err = shapes.corridor(shape.Corridor)
	case *api.Selection_EncodedShape:
		s.Shape, err = shapes.encoded(shape.EncodedShape)
	}
	return s, err
}

func convertParams[From, To any](params []From, convert func(From) (To, error)) (converted []To, err error) {
	for i, param := range params {
		value, err := convert(param)
		if err != nil {
			return nil, fmt.Errorf("parameter $%d: %w", i+1, err)
		}
		converted = append(converted, value)
	}
	return converted, nil
}

// RefuseUnknown refuses a message of a newer client's. To ignore a part of it would select other rows.
func RefuseUnknown(message proto.Message) error {
	if m := message.ProtoReflect(); len(m.GetUnknown()) > 0 {
		return fault.Invalid.Errorf("the %s has a field that this server does not know; upgrade the server", m.Descriptor().Name())
	}
	return nil
}
