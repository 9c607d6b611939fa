package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// given reports whether one of these flags is on the command line, and is not a switch set to false.
func given(cmd *cobra.Command, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		flag := cmd.Flag(name)
		return flag != nil && flag.Changed && (flag.Value.Type() != "bool" || flag.Value.String() == "true")
	})
}

// needs refuses a flag that comes without one of some others.
func needs(cmd *cobra.Command, name string, oneOf ...string) error {
	if given(cmd, name) && !given(cmd, oneOf...) {
		return usagef("--%s needs --%s", name, strings.Join(oneOf, " or --"))
	}
	return nil
}

// excludes refuses a flag that comes with any of some others.
func excludes(cmd *cobra.Command, name string, others ...string) error {
	for _, other := range others {
		if given(cmd, name) && given(cmd, other) {
			return usagef("--%s cannot be combined with --%s", name, other)
		}
	}
	return nil
}

// refuseEmpty refuses flags that were given without a value, as by an unset shell variable.
// To ignore one would select more rows than were meant.
func refuseEmpty(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if given(cmd, name) && strings.TrimSpace(cmd.Flag(name).Value.String()) == "" {
			return usagef("--%s is empty", name)
		}
	}
	return nil
}

// refuseZero refuses flags whose zero would quietly mean "without limit".
func refuseZero(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if given(cmd, name) && isAtMostZero(cmd.Flag(name).Value) {
			return usagef("--%s must be above 0", name)
		}
	}
	return nil
}

func isAtMostZero(number pflag.Value) bool {
	return number.String() == "0" || strings.HasPrefix(number.String(), "-")
}
