package formats

import (
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/pyro/pyro/table"
)

var (
	wholeSyntax   = regexp.MustCompile(`^[-+]?\d+$`)
	codeSyntax    = regexp.MustCompile(`^\d+E\d+$`)
	decimalSyntax = regexp.MustCompile(`(?i)^[-+]?((\d+\.?\d*|\.\d+)(e(\d{1,5}|[-+]\d{1,4}))?|inf|infinity)$`)
)

// asCell returns text as a chunk holds it, with other digits behind it.
func asCell(text string) []byte { return []byte(text + "12.45678")[:len(text)] }

func checkNumber(t *testing.T, text string) {
	t.Helper()
	wantInt, intErr := strconv.ParseInt(text, 10, 64)
	gotInt, isInt := ParseInt(asCell(text))
	if isInt != (intErr == nil) || isInt && gotInt != wantInt {
		t.Errorf("ParseInt(%q) = %d, %t", text, gotInt, isInt)
	}
	want, err := strconv.ParseFloat(text, 64)
	isFloat := err == nil && decimalSyntax.MatchString(text) && (!wholeSyntax.MatchString(text) || isInt && table.FitsFloat(wantInt))
	wantForm := NotNumber
	switch {
	case isInt && isFloat:
		wantForm = Integer
	case isInt:
		wantForm = LargeInteger
	case isFloat && !codeSyntax.MatchString(text):
		wantForm = Fraction
	}
	withComma := strings.NewReplacer(".", ",", ",", ".").Replace(text)
	for mark, written := range map[byte]string{'.': text, ',': withComma} {
		if got, ok := ParseFloat(asCell(written), mark); ok != isFloat || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Errorf("ParseFloat(%q, %q) = %v, %t; want %v, %t", written, mark, got, ok, want, isFloat)
		}
		if form := FormOfNumber(asCell(written), mark); form&^Padded != wantForm {
			t.Errorf("FormOfNumber(%q, %q) = %d, want %d", written, mark, form, wantForm)
		}
	}
}

func FuzzNumber(f *testing.F) {
	for text := range strings.SplitSeq("0 -0 -0.0 +1 .5 5. . - e5 1e 1e+ 1E-3 12E3 +1E3 -1E3 1e999 1e-999 0x10 1_000 1,5 1.2.3 -Inf nan -73.98299299999998 "+
		"9007199254740992 9007199254740993 9223372036854775807 9223372036854775808 -9223372036854775808 18446744073709551617 "+
		"-00000000000000000000 0.00000000000000000000001 1e22 1e23 123456789012345678901234567890.5", " ") {
		f.Add(text)
	}
	f.Fuzz(checkNumber)
}

func TestFloatsReadBackExactly(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for i := range 20_000 {
		value := []float64{
			math.Float64frombits(rng.Uint64()), float64(rng.Int64() >> rng.IntN(64)),
			float64(rng.Int64N(360e6)-180e6) / 1e6, float64(float32(rng.NormFloat64())), math.Inf(i%2 - 1),
		}[i%5]
		if text := AppendFloat(nil, value); !math.IsNaN(value) {
			checkNumber(t, string(text))
			if got, ok := ParseFloat(text, '.'); !ok || got != value || !strings.ContainsAny(string(text), "eI") && string(text) != strconv.FormatFloat(value, 'f', -1, 64) {
				t.Fatalf("%v is written %s, which reads as %v, %t", value, text, got, ok)
			}
		}
	}
}

func TestCodesArePadded(t *testing.T) {
	for text, want := range map[string]bool{"007": true, "00": true, "01.5": true, "+4930": true, "0": false, "0.5": false, "-7": false, "+1.5": false} {
		if got := FormOfNumber([]byte(text), '.')&Padded != 0; got != want {
			t.Errorf("%s: padded is %t", text, got)
		}
	}
}
