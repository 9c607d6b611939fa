package storetest

import (
	"fmt"
	"math"
	"math/big"
	"slices"
)

// aggregate is an entry of Aggregates.
type aggregate struct {
	text, name string
	argument   expr
	// fold gets the values that are not null, in order.
	fold  func(values []any) any
	rough bool // whether rounding may differ, so that it cannot be sorted by
}

// rough is a float that a store may round differently, by a tiny share of scale.
type rough struct{ value, scale float64 }

var countRows = aggregate{text: "count", name: "count", argument: expr{"*", func(record) any { return true }}, fold: count}

// newAggregate returns a call of a random function. It takes numbers from one function, and values of any type from another.
func (a *asker) newAggregate(numbers, values func() expr) aggregate {
	call := func(format string, argument expr, fold func([]any) any) aggregate {
		text := fmt.Sprintf(format, argument.sql)
		return aggregate{text: text, name: text, argument: argument, fold: fold}
	}
	statistic := func(format string, least int, fold func([]any) float64) aggregate {
		g := call(format, numbers(), func(v []any) any {
			if len(v) < least {
				return nil
			}
			return rough{fold(v), max(-number(v[0]), number(v[len(v)-1]))}
		})
		g.rough = true
		return g
	}
	switch a.IntN(11) {
	case 0:
		return a.OneOf(countRows, call("count(%s)", countRows.argument, count))
	case 1:
		return call("count(%s)", values(), count)
	case 2:
		return call("count(distinct %s)", values(), func(v []any) any {
			return count(slices.CompactFunc(v, func(x, y any) bool { return compare(x, y) == 0 }))
		})
	case 3:
		return call("min(%s)", values(), func(v []any) any { return append(v, nil)[0] })
	case 4:
		return call("max(%s)", values(), func(v []any) any { return append([]any{nil}, v...)[len(v)] })
	case 5, 6:
		g := call("sum(%s)", numbers(), sum)
		g.rough = true
		return g
	case 7:
		return statistic("avg(%s)", 1, mean)
	case 8:
		return statistic("stddev(%s)", 2, stddev)
	}
	share, format := 0.5, "median(%s)"
	if a.IntN(3) == 0 {
		share, format = 0.95, "p95(%s)"
	} else if a.IntN(2) == 0 {
		share = a.OneOf(0, 0.25, 0.999, 1)
		format = fmt.Sprintf("percentile(%%s, %v)", share)
	}
	return statistic(format, 1, func(v []any) float64 {
		whole, fraction := math.Modf(share * float64(len(v)-1))
		low, high := number(v[int(whole)]), number(v[min(int(whole)+1, len(v)-1)])
		return low + (high-low)*fraction
	})
}

func (g aggregate) of(records []record) any {
	var values []any
	for _, r := range records {
		if value := g.argument.eval(r); value != nil {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, compare)
	return g.fold(values)
}

func count(values []any) any { return int64(len(values)) }

func total(values []any) float64 {
	exact := new(big.Float).SetPrec(256)
	for _, value := range values {
		exact.Add(exact, big.NewFloat(number(value)))
	}
	rounded, _ := exact.Float64()
	return rounded
}

func sum(values []any) any {
	if len(values) == 0 {
		return nil
	} else if _, ok := values[0].(int64); ok {
		return int64(total(values))
	}
	return rough{total(values), max(-number(values[0]), number(values[len(values)-1])) * float64(len(values))}
}

func mean(values []any) float64 { return total(values) / float64(len(values)) }

func stddev(values []any) float64 {
	centre, squares := mean(values), 0.0
	for _, value := range values {
		squares += (number(value) - centre) * (number(value) - centre)
	}
	return math.Sqrt(squares / float64(len(values)-1))
}
