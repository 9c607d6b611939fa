package eval

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

type builder func(s site, args []*Expr) *Expr

// function takes from least to most arguments.
type function struct {
	least, most int
	build       builder
}

const many = math.MaxInt

var functions = map[string]function{
	"coalesce": {1, many, site.coalesce},
	"nullif":   {2, 2, site.nullIf},
	"least":    {1, many, extreme(-1)},
	"greatest": {1, many, extreme(1)},

	"abs":     {1, 1, keepingInts(math.Abs, absInt)},
	"sign":    {1, 1, keepingInts(sign, func(v int64) (int64, error) { return sign(v), nil })},
	"floor":   {1, 1, keepingInts(math.Floor, nil)},
	"ceil":    {1, 1, keepingInts(math.Ceil, nil)},
	"ceiling": {1, 1, keepingInts(math.Ceil, nil)},
	"round":   {1, 2, rounding(math.RoundToEven, math.Round)},
	"trunc":   {1, 2, rounding(math.Trunc, math.Trunc)},
	"mod":     {2, 2, operator("%")},
	"power":   {2, 2, operator("^")},
	"pow":     {2, 2, operator("^")},
	"sqrt":    {1, 1, ofFloat(math.Sqrt)},
	"cbrt":    {1, 1, ofFloat(math.Cbrt)},
	"exp":     {1, 1, ofFloat(math.Exp)},
	"ln":      {1, 1, logarithm(math.Log)},
	"log":     {1, 1, logarithm(log10)},
	"log10":   {1, 1, logarithm(log10)},
	"pi":      {0, 0, func(s site, _ []*Expr) *Expr { return s.constant(table.Float, math.Pi) }},
	"degrees": {1, 1, ofFloat(func(v float64) float64 { return v / (math.Pi / 180) })},
	"radians": {1, 1, ofFloat(func(v float64) float64 { return v * (math.Pi / 180) })},
	"sin":     {1, 1, ofFloat(math.Sin)},
	"cos":     {1, 1, ofFloat(math.Cos)},
	"tan":     {1, 1, ofFloat(math.Tan)},
	"asin":    {1, 1, ofFloat(math.Asin)},
	"acos":    {1, 1, ofFloat(math.Acos)},
	"atan":    {1, 1, ofFloat(math.Atan)},
	"atan2":   {2, 2, typed(table.Float, atan2, table.Float, table.Float)},

	"lower":       {1, 1, ofText(strings.ToLower)},
	"upper":       {1, 1, ofText(strings.ToUpper)},
	"length":      {1, 1, typed(table.Int, length, table.Text)},
	"char_length": {1, 1, typed(table.Int, length, table.Text)},
	"trim":        {1, 2, trimming(strings.Trim)},
	"btrim":       {1, 2, trimming(strings.Trim)},
	"ltrim":       {1, 2, trimming(strings.TrimLeft)},
	"rtrim":       {1, 2, trimming(strings.TrimRight)},
	"substr":      {2, 3, typed(table.Text, substring, table.Text, table.Int, table.Int)},
	"substring":   {2, 3, typed(table.Text, substring, table.Text, table.Int, table.Int)},
	"left":        {2, 2, typed(table.Text, left, table.Text, table.Int)},
	"right":       {2, 2, typed(table.Text, right, table.Text, table.Int)},
	"replace":     {3, 3, typed(table.Text, replace, table.Text, table.Text, table.Text)},
	"split_part":  {3, 3, typed(table.Text, splitPart, table.Text, table.Text, table.Int)},
	"strpos":      {2, 2, typed(table.Int, position, table.Text, table.Text)},
	"regexp_like": {2, 2, site.regexpLike},
	"starts_with": {2, 2, site.startsWith},
	"concat":      {1, many, func(s site, args []*Expr) *Expr { return s.concat(args, true) }},

	"now":           {0, 0, func(s site, _ []*Expr) *Expr { return s.constant(table.Timestamp, s.scope.Now) }},
	"date_part":     {2, 2, site.datePart},
	"date_trunc":    {2, 2, site.dateTrunc},
	"to_timestamp":  {1, 1, site.toTimestamp},
	"add_intervals": {3, 3, site.addIntervals},
	"date_bin":      {3, 3, site.dateBin},
	"to_char":       {2, 2, site.toChar},
	"to_clock":      {1, 1, clockShift(toClock)},
	"from_clock":    {1, 1, clockShift(FromClock)},
	"in_zone":       {2, 2, nil}, // it changes how its argument is compiled

	"distance":        {4, 4, typed(table.Float, distance, table.Float, table.Float, table.Float, table.Float)},
	"within":          {3, 3, nil}, // a shape is not an Expr
	"on_edge":         {3, 3, nil},
	"planar_distance": {3, 3, nil},
	"point_text":      {5, 5, site.pointText},
}

// typed returns the builder of a function whose arguments have fixed types.
func typed[T value](result table.Type, f func(in operands, row int) (T, error), types ...table.Type) builder {
	k := rowwise(f)
	return func(s site, args []*Expr) *Expr {
		for i, arg := range args {
			args[i] = s.coerce(arg, types[i])
		}
		return s.apply(result, k, args...)
	}
}

func operator(op string) builder {
	return func(s site, args []*Expr) *Expr { return s.arithmetic(op, args[0], args[1]) }
}

func (s site) call(t *sql.Call) *Expr {
	f, known := functions[t.Name]
	switch n := len(t.Args); {
	case !known:
		return s.unknownCall(t)
	case t.Star || t.Distinct:
		return s.failf(`only an aggregate takes * or "distinct"`)
	case n < f.least || n > f.most:
		return s.failf("%s takes %s, but has %d", t.Name, f.arity(), n)
	case t.Name == "within":
		return s.within(s.compile(t.Args[0]), s.compile(t.Args[1]), s.shape(t.Args[2]))
	case t.Name == "on_edge" || t.Name == "planar_distance":
		return s.againstPolygon(t.Name, []*Expr{s.compile(t.Args[0]), s.compile(t.Args[1])}, s.shape(t.Args[2]))
	case t.Name == "in_zone":
		return s.inZone(s.compile(t.Args[0]), t.Args[1])
	}
	args := make([]*Expr, len(t.Args))
	for i, arg := range t.Args {
		args[i] = s.compile(arg)
	}
	return f.build(s, args)
}

func (f function) arity() string {
	switch {
	case f.most == many:
		return "at least one argument"
	case f.least < f.most:
		return fmt.Sprintf("%d or %d arguments", f.least, f.most)
	case f.most == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", f.most)
}

func (s site) unknownCall(t *sql.Call) *Expr {
	// The result of grouping has columns named like avg(fare).
	if e, ok := s.lookUp(t.Source); ok {
		return e
	}
	aggregates := []string{"count", "sum", "avg", "min", "max", "stddev", "median", "percentile", "p"}
	if slices.Contains(aggregates, strings.TrimRight(t.Name, "0123456789")) {
		return s.failf("%.40s is an aggregate, and %s has no column %.80q", t.Name, s.scope.Table, t.Source)
	}
	if meant := closest(t.Name, slices.Sorted(maps.Keys(functions))); meant != "" {
		return s.failf("there is no function %.40q; did you mean %s?", t.Name, meant)
	}
	return s.failf("there is no function %.40q", t.Name)
}
