package eval

import (
	"cmp"
	"errors"
	"math"
	"math/big"
	"regexp"
	"strings"
)

// The model works on one row's values: nil, int64, float64, string or bool. It panics with errModel to fail.

var errModel = errors.New("overflow or division by zero")

func asFloat(v any) any {
	if i, ok := v.(int64); ok {
		return float64(i)
	}
	return v
}

func exact(v any) *big.Float {
	if i, ok := v.(int64); ok {
		return new(big.Float).SetInt64(i)
	}
	return big.NewFloat(v.(float64))
}

func modelOrder(a, b any) int {
	switch a := a.(type) {
	case string:
		return cmp.Compare(a, b.(string))
	case bool:
		return cmp.Compare(bit(a), bit(b.(bool)))
	}
	return exact(a).Cmp(exact(b))
}

func modelCompare(op string, a, b any) any {
	if a == nil || b == nil {
		return nil
	}
	order := modelOrder(a, b)
	return map[string]bool{"=": order == 0, "<>": order != 0, "<": order < 0, "<=": order <= 0, ">": order > 0, ">=": order >= 0}[op]
}

func modelArithmetic(op string, a, b any) any {
	if a == nil || b == nil {
		return nil
	} else if (op == "/" || op == "%") && asFloat(b) == 0.0 {
		panic(errModel)
	}
	i, aIsInt := a.(int64)
	if j, bIsInt := b.(int64); aIsInt && bIsInt {
		v := new(big.Int)
		map[string]func(x, y *big.Int) *big.Int{"+": v.Add, "-": v.Sub, "*": v.Mul, "/": v.Quo, "%": v.Rem}[op](big.NewInt(i), big.NewInt(j))
		if !v.IsInt64() {
			panic(errModel)
		}
		return v.Int64()
	}
	x, y := asFloat(a).(float64), asFloat(b).(float64)
	if v := map[string]float64{"+": x + y, "-": x - y, "*": x * y, "/": x / y, "%": math.Mod(x, y)}[op]; !math.IsNaN(v) {
		return v
	}
	return nil
}

func modelNot(v any) any {
	if v == nil {
		return nil
	}
	return v == false
}

// modelLogic is "or" if decisive is true, and otherwise "and". It stops at the first decisive value.
func modelLogic(decisive bool, n int, operand func(i int) any) (result any) {
	result = !decisive
	for i := range n {
		if v := operand(i); v == decisive {
			return v
		} else if v == nil {
			result = nil
		}
	}
	return result
}

func modelLike(text, pattern any, anyCase bool) any {
	if text == nil || pattern == nil {
		return nil
	}
	expression := "^" + strings.NewReplacer("%", ".*", "_", ".").Replace(regexp.QuoteMeta(pattern.(string))) + "$"
	if anyCase {
		expression = "(?i)" + expression
	}
	return regexp.MustCompile(expression).MatchString(text.(string))
}
