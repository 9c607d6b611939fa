package formats

// Null says in which columns a cell stands for no value.
type Null uint8

// The kinds of null.
const (
	NotNull Null = iota
	// NullUnlessText is a word that text may well mean: NA is also Namibia.
	NullUnlessText
	AlwaysNull
)

// Nullness says whether a cell is one of the usual spellings of null.
func Nullness[T string | []byte](text T, quoting Quoting) Null {
	if len(text) > len("#N/A") || quoting >= Literal {
		return NotNull
	}
	switch string(text) {
	case "", "NULL", "null", "Null", `\N`, "N/A", "n/a", "#N/A":
		if quoting == Bare {
			return AlwaysNull
		}
		return NullUnlessText
	case "NA", "na", "NaN", "nan", "NAN", "NaT", "None", "none", "nil", "<NA>", "-":
		return NullUnlessText
	}
	return NotNull
}
