package protocol

import (
	"encoding/json/jsontext"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// BatchOfRows turns legible rows into a batch.
func BatchOfRows(rows []*api.Row) (*table.Batch, error) {
	converted := make([]table.Row, len(rows))
	for i, row := range rows {
		missing := ""
		switch {
		case row.GetTime() == nil:
			missing = table.Time
		case row.Lon == nil:
			missing = table.Lon
		case row.Lat == nil:
			missing = table.Lat
		}
		if missing != "" {
			return nil, table.RowError(i, missing, fault.Invalid.Errorf("a row needs a value here"))
		}
		converted[i] = table.Row{Time: row.Time.AsTime(), Lon: *row.Lon, Lat: *row.Lat, ID: row.Id, Attrs: make(map[string]any, len(row.Attrs))}
		for name, value := range row.Attrs {
			converted[i].Attrs[name] = goValue(value)
		}
	}
	return table.NewBatch(converted...)
}

func goValue(value *api.Value) any {
	switch v := value.GetKind().(type) {
	case *api.Value_Int:
		return v.Int
	case *api.Value_Float:
		return v.Float
	case *api.Value_Text:
		return v.Text
	case *api.Value_Bool:
		return v.Bool
	case *api.Value_Timestamp:
		return v.Timestamp.AsTime()
	case *api.Value_Json:
		return jsontext.Value(v.Json)
	}
	return nil
}

// RowsOfBatch turns a result into legible rows.
func RowsOfBatch(batch *table.Batch) []*api.Row {
	rows := make([]*api.Row, batch.Len())
	for i := range rows {
		row := &api.Row{Attrs: map[string]*api.Value{}}
		for c := range batch.Columns {
			// An expression can have a key's name without its type.
			switch column := &batch.Columns[c]; {
			case column.IsNull(i):
			case column.Name == table.Time && column.Type == table.Timestamp:
				row.Time = timestamp(column.Ints[i])
			case column.Name == table.Lon && column.Type == table.Float:
				row.Lon = new(column.Floats[i])
			case column.Name == table.Lat && column.Type == table.Float:
				row.Lat = new(column.Floats[i])
			case column.Name == table.ID && column.Type == table.Text:
				row.Id = column.Texts[i]
			default:
				row.Attrs[column.Name] = apiValue(column.Value(i))
			}
		}
		rows[i] = row
	}
	return rows
}

func apiValue(value any) *api.Value {
	out := &api.Value{}
	switch v := value.(type) {
	case int64:
		out.Kind = &api.Value_Int{Int: v}
	case float64:
		out.Kind = &api.Value_Float{Float: v}
	case string:
		out.Kind = &api.Value_Text{Text: v}
	case bool:
		out.Kind = &api.Value_Bool{Bool: v}
	case time.Time:
		out.Kind = &api.Value_Timestamp{Timestamp: timestamppb.New(v)}
	case jsontext.Value:
		out.Kind = &api.Value_Json{Json: string(v)}
	}
	return out
}

func timestamp(micros int64) *timestamppb.Timestamp { return timestamppb.New(time.UnixMicro(micros)) }
