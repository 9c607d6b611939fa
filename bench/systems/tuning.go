package systems

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var tunings = map[string]string{}

// Tuning declares a setting of a peer, with the value that was found best, and returns its reader.
func Tuning(name, best string) func() string {
	tunings[name] = best
	return func() string { return tunings[name] }
}

// Tune takes name=value.
func Tune(setting string) error {
	name, value, _ := strings.Cut(setting, "=")
	if _, ok := tunings[name]; !ok {
		return fmt.Errorf("no peer has the setting %q; there are %s", name, strings.Join(slices.Sorted(maps.Keys(tunings)), ", "))
	}
	tunings[name] = value
	return nil
}
