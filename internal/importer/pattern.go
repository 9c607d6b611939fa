package importer

import (
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// namePattern is a regular expression for the names of columns. A server meets the same few names with
// each request, and matching them again would take longer than storing a row, so it remembers its answers.
type namePattern struct {
	matches func(name string) bool
	// parts returns the match and its groups, which must not be changed.
	parts func(name string) []string
	// without removes every match.
	without func(name string) string
}

func newNamePattern(expression string) *namePattern {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	return &namePattern{
		matches: remembering(func(name string) bool { return compiled().MatchString(name) }),
		parts:   remembering(func(name string) []string { return compiled().FindStringSubmatch(name) }),
		without: remembering(func(name string) string { return compiled().ReplaceAllString(name, "") }),
	}
}

// remembering keeps the answers for a fixed number of short names.
func remembering[T any](answer func(string) T) func(string) T {
	const longest = 64
	type entry struct {
		name   string
		answer T
	}
	places := sync.OnceValue(func() *[256]atomic.Pointer[entry] { return new([256]atomic.Pointer[entry]) })
	return func(name string) T {
		if len(name) > longest {
			return answer(name)
		}
		place := &places()[uint8(xxhash.Sum64String(name))]
		known := place.Load()
		if known == nil || known.name != name {
			name = strings.Clone(name)
			known = &entry{name, answer(name)}
			place.Store(known)
		}
		return known.answer
	}
}
