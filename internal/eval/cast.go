package eval

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

var typesByName = map[string]table.Type{
	"int": table.Int, "integer": table.Int, "smallint": table.Int, "bigint": table.Int,
	"int2": table.Int, "int4": table.Int, "int8": table.Int,
	"float": table.Float, "double": table.Float, "real": table.Float, "numeric": table.Float,
	"decimal": table.Float, "float4": table.Float, "float8": table.Float,
	"text": table.Text, "varchar": table.Text, "bool": table.Bool, "boolean": table.Bool,
	"timestamp": table.Timestamp, "timestamptz": table.Timestamp, "json": table.JSON, "jsonb": table.JSON,
}

func (s site) castTo(name string, x *Expr) *Expr {
	text, isText := x.constantText()
	switch typ, known := typesByName[name]; {
	case known && isText:
		return s.coerce(x, typ)
	case known:
		return s.cast(x, typ)
	case name == "date":
		return s.truncate("day", s.castTo("timestamp", x))
	case name != "interval":
		return s.failf("there is no type %.40q; use int, float, text, bool, timestamp, date, interval or json", name)
	case isText:
		return s.of(x).parseInterval(text)
	case x.isSpan || x.isNull():
		return x
	}
	return s.failf("only a text constant can become an interval; multiply instead: n * interval '1 min'")
}

func (s site) cast(x *Expr, to table.Type) *Expr {
	switch {
	case x.typ == to:
		return x
	case x.isNull():
		return s.null(to)
	}
	if k := conversion(x.typ, to, s.scope.zone()); k != nil {
		return s.apply(to, k, x)
	}
	return s.failf("%s cannot be cast to %s", x.typ, to)
}

func conversion(from, to table.Type, zone *time.Location) kernel {
	switch {
	case from == table.JSON:
		return jsonConversion(to, zone)
	case from == table.Text:
		return textConversion(to, zone)
	case to == table.Text:
		return rowwise(func(in operands, i int) (string, error) { return format(in.x, i, zone), nil })
	case from == table.Int && to == table.Float:
		return intsToFloats
	case from == table.Float && to == table.Int:
		return rowwise(func(in operands, i int) (int64, error) { return roundToInt(in.x.Floats[i]) })
	case from == table.Int && to == table.Bool, from == table.Bool && to == table.Int:
		return rowwise(func(in operands, i int) (int64, error) { return bit(in.x.Ints[i] != 0), nil })
	}
	return nil
}

func intsToFloats(_ *State, out *table.Column, in operands) error {
	for i := range out.Floats {
		out.Floats[i] = float64(in.x.Ints[i])
	}
	return nil
}

func roundToInt(v float64) (int64, error) {
	if v = math.RoundToEven(v); v < -1<<63 || v >= 1<<63 {
		return 0, errOverflow
	}
	return int64(v), nil
}

func textConversion(to table.Type, zone *time.Location) kernel {
	switch to {
	case table.Int:
		return rowwise(func(in operands, i int) (int64, error) { return parseInt(in.x.Texts[i]) })
	case table.Float:
		return rowwise(func(in operands, i int) (float64, error) { return parseFloat(in.x.Texts[i]) })
	case table.Bool:
		return rowwise(func(in operands, i int) (int64, error) { return ParseBool(in.x.Texts[i]) })
	case table.JSON:
		return rowwise(func(in operands, i int) (string, error) { return in.x.Texts[i], table.CheckJSON(in.x.Texts[i]) })
	default:
		return func(st *State, out *table.Column, in operands) error {
			return eachRow(out, in, func(in operands, i int) (int64, error) { return st.parseTime(in.x.Texts[i], zone) })
		}
	}
}

func parseInt(text string) (int64, error) {
	v, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return 0, fault.Invalid.Errorf("%.40q is not a whole number that fits 64 bits", text)
	}
	return v, nil
}

func parseFloat(text string) (float64, error) {
	v, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil && v != 0 {
		return 0, fault.Invalid.Errorf("%.40q is too large for a float", text)
	} else if err != nil {
		return 0, fault.Invalid.Errorf("%.40q is not a number", text)
	}
	return v, nil
}

// ParseBool reads a truth value as 0 or 1.
func ParseBool(text string) (int64, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "t", "true", "y", "yes", "on", "1":
		return 1, nil
	case "f", "false", "n", "no", "off", "0":
		return 0, nil
	}
	return 0, fault.Invalid.Errorf("%.40q is not true or false", text)
}

func (st *State) parseTime(text string, zone *time.Location) (int64, error) {
	micros, _, err := st.timeParser(zone).Parse([]byte(strings.TrimSpace(text)))
	if err != nil {
		return 0, fault.Invalid.Errorf("%.40q %w", text, err)
	}
	return micros, nil
}

// format writes a number or a bool as PostgreSQL does, and a time as results show it.
func format(c *table.Column, row int, zone *time.Location) string {
	switch c.Type {
	case table.Int:
		return strconv.FormatInt(c.Ints[row], 10)
	case table.Bool:
		return strconv.FormatBool(c.Ints[row] != 0)
	case table.Timestamp:
		t := time.UnixMicro(c.Ints[row]).In(zone)
		if _, offset := t.Zone(); offset%60 != 0 { // RFC 3339 would drop the seconds
			t = t.UTC()
		}
		return t.Format(time.RFC3339Nano)
	default:
		return string(AppendFloat(make([]byte, 0, 32), c.Floats[row]))
	}
}

// AppendFloat writes a float as PostgreSQL does.
func AppendFloat(dst []byte, v float64) []byte {
	if size := math.Abs(v); size == 0 || size >= 1e-4 {
		return formats.AppendFloat(dst, v)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, 64)
}
