package sql

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/pyro/pyro/fault"
)

// Errorf returns a fault.Invalid error that shows the place of a node in text.
func Errorf(text string, at Expr, format string, args ...any) error {
	return Locate(text, at, fault.Invalid.Errorf(format, args...))
}

// Locate adds two lines to an error: the text around a node, and a caret under it.
func Locate(text string, at Expr, err error) error {
	const reach = 36 // bytes shown on each side
	if at == nil || strings.TrimSpace(text) == "" {
		return err
	}
	pos := min(max(at.Pos(), 0), len(text))
	from, to := runeStart(text, max(pos-reach, 0)), runeStart(text, min(pos+reach, len(text)))
	before, after := printable(text[from:pos]), printable(text[pos:to])
	if from > 0 {
		before = "..." + before
	}
	if to < len(text) {
		after += "..."
	}
	return fmt.Errorf("%w\n  %s%s\n  %*s^", err, before, after, runewidth.StringWidth(before), "")
}

func runeStart(text string, i int) int {
	for i > 0 && i < len(text) && !utf8.RuneStart(text[i]) {
		i--
	}
	return i
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
}
