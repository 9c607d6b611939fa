package sqltype

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/table"
)

const (
	microsPerDay = 86_400_000_000
	epoch        = 946_684_800_000_000 // PostgreSQL counts from 2000
)

// Writer appends the value of a row that is not null.
type Writer func(dst []byte, row int) []byte

// NewWriter returns the writer of one batch's column.
func NewWriter(t Type, c *table.Column, inBinary bool, zone *time.Location) (Writer, error) {
	switch want := t.Stored(); {
	case c.Type == table.Untyped:
		return nil, nil
	case want == table.Float && c.Type == table.Int && t != Numeric:
		floats := &table.Column{Type: table.Float}
		floats.Append(c)
		c = floats
	case c.Type != want && (t != Numeric || c.Type != table.Int):
		return nil, fault.Aborted.Errorf("a column became %s while it was read as %s; ask again", c.Type, t)
	case t == Small:
		for _, v := range c.Ints {
			if v != int64(int32(v)) {
				return nil, fault.Invalid.Errorf("integer overflow: %d does not fit 32 bits; cast to bigint", v)
			}
		}
	}
	if inBinary {
		return binaryWriter(t, c), nil
	}
	return textWriter(t, c, zone), nil
}

func textWriter(t Type, c *table.Column, zone *time.Location) Writer {
	switch {
	case c.Type == table.Int:
		return func(dst []byte, row int) []byte { return strconv.AppendInt(dst, c.Ints[row], 10) }
	case t == Numeric:
		return func(dst []byte, row int) []byte { return strconv.AppendFloat(dst, c.Floats[row], 'f', -1, 64) }
	case t == Float:
		return func(dst []byte, row int) []byte { return eval.AppendFloat(dst, c.Floats[row]) }
	case t == Interval:
		return func(dst []byte, row int) []byte { return appendInterval(dst, c.Floats[row]) }
	case t == Bool:
		return func(dst []byte, row int) []byte { return append(dst, "ft"[c.Ints[row]]) }
	case t.IsTime():
		layout := map[Type]string{Date: time.DateOnly, Clock: time.DateTime + ".999999", Instant: time.DateTime + ".999999-07:00"}[t]
		if t != Instant {
			zone = time.UTC
		}
		return func(dst []byte, row int) []byte {
			return eval.AppendTime(dst, time.UnixMicro(c.Ints[row]).In(zone), layout)
		}
	}
	return func(dst []byte, row int) []byte { return append(dst, c.Texts[row]...) }
}

func daysAndMicros(seconds float64) (days, micros int64) {
	micros = int64(math.Round(seconds * 1e6))
	return micros / microsPerDay, micros % microsPerDay
}

func appendInterval(dst []byte, seconds float64) []byte {
	days, micros := daysAndMicros(seconds)
	if days != 0 {
		if dst = fmt.Appendf(dst, "%d day", days); days != 1 {
			dst = append(dst, 's')
		}
		if micros == 0 {
			return dst
		}
		dst = append(dst, ' ')
	}
	if micros < 0 {
		dst, micros = append(dst, '-'), -micros
	}
	return time.UnixMicro(micros).UTC().AppendFormat(dst, "15:04:05.999999")
}

func binaryWriter(t Type, c *table.Column) Writer {
	order := binary.BigEndian
	switch t {
	case Small:
		return func(dst []byte, row int) []byte { return order.AppendUint32(dst, uint32(c.Ints[row])) }
	case Int:
		return func(dst []byte, row int) []byte { return order.AppendUint64(dst, uint64(c.Ints[row])) }
	case Float:
		return func(dst []byte, row int) []byte { return order.AppendUint64(dst, math.Float64bits(c.Floats[row])) }
	case Numeric:
		return numericWriter(textWriter(t, c, nil))
	case Date:
		return func(dst []byte, row int) []byte {
			return order.AppendUint32(dst, uint32((c.Ints[row]-epoch)/microsPerDay))
		}
	case Clock, Instant:
		return func(dst []byte, row int) []byte { return order.AppendUint64(dst, uint64(c.Ints[row]-epoch)) }
	case Interval:
		return func(dst []byte, row int) []byte {
			days, micros := daysAndMicros(c.Floats[row])
			return order.AppendUint64(order.AppendUint64(dst, uint64(micros)), uint64(days)<<32)
		}
	case Bool:
		return func(dst []byte, row int) []byte { return append(dst, byte(c.Ints[row])) }
	case JSON:
		return func(dst []byte, row int) []byte { return append(append(dst, 1), c.Texts[row]...) }
	case Geometry, Geography, Bytes:
		return func(dst []byte, row int) []byte {
			dst, _ = hex.AppendDecode(dst, []byte(strings.TrimPrefix(c.Texts[row], `\x`))) // it was checked or made here
			return dst
		}
	}
	return textWriter(Text, c, nil)
}

var infinities = strings.NewReplacer("+Inf", "Infinity", "Inf", "Infinity")

func numericWriter(text Writer) Writer {
	plan := pgtype.NumericCodec{}.PlanEncode(nil, pgtype.NumericOID, pgtype.BinaryFormatCode, pgtype.Numeric{})
	return func(dst []byte, row int) []byte {
		var n pgtype.Numeric
		_ = n.Scan(infinities.Replace(string(text(nil, row)))) // a number that was just written
		dst, _ = plan.Encode(n, dst)
		return dst
	}
}

// Writers returns one for each column, reusing dst. Formats has one entry for each, or none for text.
func Writers(dst []Writer, columns []Column, rows *table.Batch, formats []int16, zone *time.Location) ([]Writer, error) {
	dst = dst[:0]
	for i, c := range columns {
		w, err := NewWriter(c.Type, &rows.Columns[i], formats != nil && formats[i] == pgtype.BinaryFormatCode, zone)
		if err != nil {
			return nil, err
		}
		dst = append(dst, w)
	}
	return dst, nil
}

// AppendRow appends a row's number of values and then each behind its length, as in a result or a binary COPY.
func AppendRow(dst []byte, writers []Writer, rows *table.Batch, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(writers)))
	for i, write := range writers {
		if dst = append(dst, 0xff, 0xff, 0xff, 0xff); write != nil && !rows.Columns[i].IsNull(row) {
			start := len(dst)
			dst = write(dst, row)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

// AsStored returns a result's values under its name, and as text if a table's column could not tell their type.
func AsStored(of Column, c *table.Column) (table.Column, error) {
	out := *c
	if out.Name = of.Name; of.Type != Date && of.Type != Clock && of.Type != Interval {
		return out, nil
	}
	write, err := NewWriter(of.Type, c, false, time.UTC)
	out = table.Column{Name: of.Name, Type: table.Text, Texts: make([]string, c.Len()), Nulls: c.Nulls}
	for row := 0; row < c.Len() && write != nil; row++ {
		if !c.IsNull(row) {
			out.Texts[row] = string(write(nil, row))
		}
	}
	return out, err
}
