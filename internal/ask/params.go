// Package ask turns named parameters into a query or a write, and a result into a file.
// The parameters are a command's flags or a URL's, so both mean the same.
package ask

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// UsageError is a wrong call, as opposed to a failure of a right one.
type UsageError struct{ Cause error }

func (e UsageError) Error() string { return e.Cause.Error() }

// Usagef formats a [UsageError].
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// Param is a parameter that sets a field of T.
type Param[T any] struct {
	Name, Usage string
	// Field returns a *string, *[]string, *bool, *int64 or *Duration.
	Field func(*T) any
}

// Given returns a parameter's text, and whether it was given and is not a switch set to false.
type Given func(name string) (text string, given bool)

// Any reports whether one of these is given.
func (g Given) Any(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, given := g(name)
		return given
	})
}

// Needs refuses a parameter that comes without one of some others.
func (g Given) Needs(name string, oneOf ...string) error {
	if g.Any(name) && !g.Any(oneOf...) {
		return Usagef("--%s needs --%s", name, strings.Join(oneOf, " or --"))
	}
	return nil
}

// Excludes refuses a parameter that comes with any of some others.
func (g Given) Excludes(name string, others ...string) error {
	for i := 0; i < len(others) && g.Any(name); i++ {
		if g.Any(others[i]) {
			return Usagef("--%s cannot be combined with --%s", name, others[i])
		}
	}
	return nil
}

// RefuseEmpty refuses parameters that were given without a value, as by an unset shell variable.
// To ignore one would select more rows than were meant.
func (g Given) RefuseEmpty(names ...string) error {
	for _, name := range names {
		if text, given := g(name); given && strings.TrimSpace(text) == "" {
			return Usagef("--%s is empty", name)
		}
	}
	return nil
}

// RefuseZero refuses parameters whose zero would quietly mean "without limit".
func (g Given) RefuseZero(names ...string) error {
	for _, name := range names {
		if text, given := g(name); given && (text == "0" || strings.HasPrefix(text, "-")) {
			return Usagef("--%s must be above 0", name)
		}
	}
	return nil
}

// Bind sets the fields from a URL's parameters, in whose names an underscore may stand for a hyphen.
func Bind[T any](params []Param[T], values url.Values, into *T) (Given, error) {
	type setting struct{ name, text string }
	var settings []setting
	for name, texts := range values {
		name = strings.ReplaceAll(name, "_", "-")
		i := slices.IndexFunc(params, func(p Param[T]) bool { return p.Name == name })
		if i < 0 {
			return nil, Usagef("unknown parameter %.80q; this takes %s", name, strings.Join(Names(params), ", "))
		}
		field := params[i].Field(into)
		if list, ok := field.(*[]string); ok {
			*list, settings = append(*list, texts...), append(settings, setting{name, "list"})
			continue
		} else if len(texts) != 1 || slices.ContainsFunc(settings, func(s setting) bool { return s.name == name }) {
			return nil, Usagef("--%s is given several times, but takes one value", name)
		}
		text, err := set(field, texts[0])
		if err != nil {
			return nil, Usagef("--%s is %.80q: %w", name, texts[0], err)
		} else if on, isSwitch := field.(*bool); !isSwitch || *on {
			settings = append(settings, setting{name, text})
		}
	}
	return func(name string) (string, bool) {
		for _, s := range settings {
			if s.name == name {
				return s.text, true
			}
		}
		return "", false
	}, nil
}

// set returns the value in its plain spelling.
func set(field any, text string) (_ string, err error) {
	switch field := field.(type) {
	case *string:
		*field = text
	case *Duration:
		err = field.Set(text)
		return field.String(), err
	case *bool:
		if *field, err = strconv.ParseBool(text); err != nil && text != "" {
			return "", Usagef("give true or false")
		}
		*field = *field || text == ""
	case *int64:
		if *field, err = strconv.ParseInt(text, 10, 64); err != nil {
			return "", Usagef("give a whole number")
		}
		text = strconv.FormatInt(*field, 10)
	}
	return text, nil
}

// Names returns the parameters' names.
func Names[T any](params []Param[T]) (names []string) {
	for _, p := range params {
		names = append(names, p.Name)
	}
	return names
}
