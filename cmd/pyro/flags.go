package main

import (
	"github.com/spf13/cobra"

	"github.com/pyro/pyro/internal/ask"
)

// given says which flags are on the command line.
func given(cmd *cobra.Command) ask.Given {
	return func(name string) (string, bool) {
		flag := cmd.Flag(name)
		if flag == nil || !flag.Changed {
			return "", false
		}
		return flag.Value.String(), flag.Value.Type() != "bool" || flag.Value.String() == "true"
	}
}

// addFlags adds a flag for each parameter, in their order.
func addFlags[T any](cmd *cobra.Command, params []ask.Param[T], into *T) {
	flags := cmd.Flags()
	flags.SortFlags = false
	for _, p := range params {
		switch field := p.Field(into).(type) {
		case *string:
			flags.StringVar(field, p.Name, "", p.Usage)
		case *[]string:
			flags.StringArrayVar(field, p.Name, nil, p.Usage)
		case *bool:
			flags.BoolVar(field, p.Name, false, p.Usage)
		case *int64:
			flags.Int64Var(field, p.Name, 0, p.Usage)
		case *ask.Duration:
			flags.Var(field, p.Name, p.Usage)
		}
	}
}

// newQuestion returns one that the command's flags fill in.
func (a *app) newQuestion(cmd *cobra.Command, params []ask.Param[ask.Question]) *ask.Question {
	q := &ask.Question{Given: given(cmd), Warn: a.say, ReadFile: readShapeArgument, Output: ask.Output{Default: a.defaultFormat()}}
	addFlags(cmd, params, q)
	return q
}
