package sqltype

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// Malformed is the kind of error for a value that is not of its type.
const Malformed fault.Kind = "malformed value"

// Reader reads values for one session. Its zero value reads times in UTC.
type Reader struct {
	Zone         *time.Location
	utc, shifted *formats.TimeParser
}

// Append reads a text into a column of t's stored type.
func (r *Reader) Append(c *table.Column, t Type, text string) (err error) {
	var whole int64
	switch c.Type {
	case table.Int:
		whole, err = strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	case table.Bool:
		whole, err = eval.ParseBool(text)
	case table.Timestamp:
		if whole, err = r.readTime(t, strings.TrimSpace(text)); err != nil {
			return Malformed.Errorf("%.60q %w", text, err)
		}
	case table.Float:
		var v float64
		v, err = strconv.ParseFloat(strings.TrimSpace(text), 64)
		c.Floats = append(c.Floats, v)
	case table.JSON:
		err = table.CheckJSON(text)
		fallthrough
	default:
		if c.Texts = append(c.Texts, text); strings.IndexByte(text, 0) >= 0 {
			return Malformed.Errorf("text cannot hold a zero byte")
		}
	}
	if c.Type.InInts() {
		c.Ints = append(c.Ints, whole)
	}
	if err != nil {
		return Malformed.Errorf("%.60q is not a value of type %s", text, t)
	}
	return nil
}

// Parse returns a text's value as [table.Column.Value] would. An interval or a geometry stays text.
func (r *Reader) Parse(t Type, text string) (any, error) {
	if t == Interval {
		return text, nil
	}
	c := table.Column{Type: t.Stored()}
	if err := r.Append(&c, t, text); err != nil {
		return nil, err
	}
	return c.Value(0), nil
}

func (r *Reader) readTime(t Type, text string) (int64, error) {
	if r.utc == nil {
		r.utc, r.shifted = formats.NewTimeParser(time.UTC), formats.NewTimeParser(time.FixedZone("", 3600))
	}
	if t != Instant { // an offset is ignored
		if cut := strings.LastIndexAny(text, "+-Z"); cut > len(time.DateOnly) {
			text = strings.TrimSpace(text[:cut])
		}
	}
	if strings.Trim(text, "0123456789.") == "" {
		return 0, errors.New("is not a time like 2024-02-13 08:00:00; for seconds since 1970, use to_timestamp")
	}
	micros, _, err := r.utc.Parse([]byte(text))
	if t == Date {
		return micros - (micros%microsPerDay+microsPerDay)%microsPerDay, err
	} else if err != nil || t == Clock || r.Zone == nil || r.Zone == time.UTC {
		return micros, err
	}
	if other, _, _ := r.shifted.Parse([]byte(text)); other == micros { // it has an offset
		return micros, nil
	}
	return eval.FromClock(micros, r.Zone), nil
}

var codecs = sync.Pool{New: func() any { return pgtype.NewMap() }}

// Decode reads a value as a client sends it. It is nil, a text that is still to be parsed, a value, or a slice of those.
func Decode(oid uint32, inBinary bool, data []byte) (any, error) {
	switch t := OfOID(oid); {
	case data == nil:
		return nil, nil
	case t&List == 0 && (!inBinary || t == Text || oid == pgtype.JSONOID):
		return string(data), nil
	case t == Float && len(data) == 8:
		return math.Float64frombits(binary.BigEndian.Uint64(data)), nil
	case t == Instant && len(data) == 8 && (data[0]+4) < 8: // not infinity
		return time.UnixMicro(int64(binary.BigEndian.Uint64(data)) + epoch), nil
	case t == JSON && len(data) > 0:
		return string(data[1:]), nil
	case t.IsSpatial() || t == Bytes:
		return hex.EncodeToString(data), nil
	case !inBinary:
		oid = pgtype.TextArrayOID
	}
	return decodeByCodec(oid, inBinary, data)
}

func decodeByCodec(oid uint32, inBinary bool, data []byte) (v any, err error) {
	all := codecs.Get().(*pgtype.Map)
	defer codecs.Put(all)
	codec, ok := all.TypeForOID(oid)
	format := int16(pgtype.TextFormatCode)
	if inBinary {
		format = pgtype.BinaryFormatCode
	}
	if !ok {
		return nil, Malformed.Errorf("type number %d is not supported", oid)
	}
	if v, err = codec.Codec.DecodeValue(all, oid, format, data); err != nil {
		return nil, Malformed.Errorf("it is not of type %s: %w", OfOID(oid), err)
	}
	return plain(v)
}

func plain(value any) (_ any, err error) {
	switch v := value.(type) {
	case nil, int64, float64, string, bool, time.Time, jsontext.Value:
		return v, nil
	case int16:
		return int64(v), nil
	case int32:
		return int64(v), nil
	case float32:
		return float64(v), nil
	case pgtype.Numeric:
		f, err := v.Float64Value()
		return f.Float64, err
	case pgtype.Interval:
		return fmt.Sprintf("%d mons %d days %d us", v.Months, v.Days, v.Microseconds), nil
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = plain(v[i])
		}
		return v, err
	}
	return nil, Malformed.Errorf("the value %.40v is not supported", value)
}
