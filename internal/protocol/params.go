package protocol

import (
	"encoding/json/jsontext"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func fromParam(value any) (*api.Param, error) {
	p, err := query.NewParam(value)
	out, c := &api.Param{}, &p.Values
	switch {
	case err != nil:
		return nil, err
	case p.Shape != nil:
		encoded, err := encodeShape(p.Shape)
		return &api.Param{Kind: &api.Param_EncodedShape{EncodedShape: encoded}}, err
	case p.List:
		column := &api.Column{Type: api.Type(c.Type), Nulls: wire.AppendNulls(nil, c), Values: wire.AppendValues(nil, c), Lengths: wire.AppendLengths(nil, c)}
		out.Kind = &api.Param_PackedList{PackedList: &api.Batch{Rows: uint32(c.Len()), Columns: []*api.Column{column}}}
	case c.Len() != 1:
		return nil, fault.Invalid.Errorf("it has %d values, and is no list", c.Len())
	case c.IsNull(0):
	case c.Type == table.Int:
		out.Kind = &api.Param_Int{Int: c.Ints[0]}
	case c.Type == table.Float:
		out.Kind = &api.Param_Float{Float: c.Floats[0]}
	case c.Type == table.Text:
		out.Kind = &api.Param_Text{Text: c.Texts[0]}
	case c.Type == table.Bool:
		out.Kind = &api.Param_Bool{Bool: c.Ints[0] != 0}
	case c.Type == table.Timestamp:
		out.Kind = &api.Param_Timestamp{Timestamp: timestamp(c.Ints[0])}
	case c.Type == table.JSON:
		out.Kind = &api.Param_Json{Json: c.Texts[0]}
	}
	return out, nil
}

func (c *ShapeCache) toParam(in *api.Param) (any, error) {
	switch p := in.GetKind().(type) {
	case *api.Param_Int:
		return p.Int, nil
	case *api.Param_Float:
		return p.Float, nil
	case *api.Param_Text:
		return p.Text, nil
	case *api.Param_Bool:
		return p.Bool, nil
	case *api.Param_Timestamp:
		return p.Timestamp.AsTime(), nil
	case *api.Param_Json:
		return jsontext.Value(p.Json), nil
	case *api.Param_List:
		return query.NewParam(Map(p.List.GetValues(), goValue))
	case *api.Param_PackedList:
		return unpackList(p.PackedList)
	case *api.Param_Box:
		return geom.Box(toRect(p.Box)), nil
	case *api.Param_Circle:
		return toCircle(p.Circle), nil
	case *api.Param_Polygon:
		return c.polygon(p.Polygon)
	case *api.Param_Corridor:
		return c.corridor(p.Corridor)
	case *api.Param_EncodedShape:
		return c.encoded(p.EncodedShape)
	}
	return nil, RefuseUnknown(in)
}

func unpackList(in *api.Batch) (query.Param, error) {
	p, rows := query.Param{List: true}, in.GetRows()
	if rows > query.MaxListValues {
		return p, fault.Limit.Errorf("the list has %d values; the limit is %d", rows, query.MaxListValues)
	} else if len(in.GetColumns()) != 1 {
		return p, fault.Invalid.Errorf("a packed list has one column, not %d", len(in.GetColumns()))
	}
	c := in.Columns[0]
	return p, fillColumn(&p.Values, uint64(c.Type), int(rows), c.Nulls, c.Values, c.Lengths)
}
