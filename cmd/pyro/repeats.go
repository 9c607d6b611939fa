package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pyro/pyro/internal/ask"
)

// countedValue counts how often a flag was given.
type countedValue struct {
	pflag.Value
	times int
}

func (v *countedValue) Set(text string) error {
	v.times++
	return v.Value.Set(text)
}

// refuseRepeats makes it a wrong call, in every command, to repeat a flag that holds one value.
// To keep the last would drop a part of what was asked.
func refuseRepeats(root *cobra.Command) {
	root.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		switch flag.Value.(type) {
		case pflag.SliceValue, *countedValue:
		default:
			flag.Value = &countedValue{Value: flag.Value}
		}
	})
	// The check waits for the run, since shell completion parses a line twice.
	if run := root.RunE; run != nil {
		root.RunE = func(cmd *cobra.Command, args []string) (err error) {
			cmd.Flags().Visit(func(flag *pflag.Flag) {
				if value, ok := flag.Value.(*countedValue); ok && value.times > 1 {
					err = ask.Usagef("--%s is given %d times, but takes one value", flag.Name, value.times)
				}
			})
			if err != nil {
				return err
			}
			return run(cmd, args)
		}
	}
	for _, cmd := range root.Commands() {
		refuseRepeats(cmd)
	}
}
