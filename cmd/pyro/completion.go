package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pyro/pyro"
)

// completionPatience is how long a shell's prompt may hang on a store that does not answer.
const completionPatience = 2 * time.Second

// addCompletions derives them from the help of a command and those below it, so that the two cannot disagree.
func (a *app) addCompletions(cmd *cobra.Command) {
	cmd.ValidArgsFunction = a.completeArgument
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		// This fails only for a flag that has its own completion, which should stay.
		_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			return a.completeFlag(cmd, flag, typed)
		})
	})
	for _, below := range cmd.Commands() {
		a.addCompletions(below)
	}
}

func (a *app) completeArgument(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var name string
	if names := strings.Fields(cmd.Use)[1:]; len(args) < len(names) {
		name = names[len(args)]
	} else if strings.Contains(cmd.Use, "...") {
		name = names[len(names)-1]
	}
	switch strings.Trim(name, "[.]") {
	case "TABLE":
		return offer(a.tableNames(cmd), "", typed, args)
	case "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	case "DEST", "SOURCE":
		// A shell that looks for folders takes an offered subcommand for the place to look in.
		if len(args) > 0 || !slices.ContainsFunc(cmd.Commands(), func(c *cobra.Command) bool { return strings.HasPrefix(c.Name(), typed) }) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		}
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeFlag(cmd *cobra.Command, flag *pflag.Flag, typed string) ([]string, cobra.ShellCompDirective) {
	switch takes, usage := pflag.UnquoteUsage(flag); {
	case takes == "file", takes == "polygon", takes == "line":
		return nil, cobra.ShellCompDirectiveDefault
	case flag.Name == "dir", flag.Name == "from" && takes == "place":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case flag.Name == "table" && cmd.Name() == "backup":
		return offer(a.tableNames(cmd), "", typed, nil)
	case takes == "tables":
		before := typed[:strings.LastIndex(typed, ",")+1]
		return offer(a.tableNames(cmd), before, typed, strings.Split(before, ","))
	default:
		return offer(choicesIn(usage), "", typed, nil)
	}
}

// choicesIn returns the values that a flag's help lists, as in "the unit: s, ms or us".
func choicesIn(usage string) []string {
	list := regexp.MustCompile(`(?:^|: )(\w+(?:, \w+)*) or (\w+)(?: \(|$)`).FindStringSubmatch(usage)
	if list == nil {
		return nil
	}
	return append(strings.Split(list[1], ", "), list[2])
}

// offer returns the words that are not yet used and that, after a prefix, go on from what is typed.
func offer(words []string, prefix, typed string, used []string) (offers []string, _ cobra.ShellCompDirective) {
	for _, word := range words {
		if strings.HasPrefix(prefix+word, typed) && !slices.Contains(used, word) {
			offers = append(offers, prefix+word)
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// tableNames returns none on any failure, which the command itself will explain.
func (a *app) tableNames(cmd *cobra.Command) []string {
	if a.readSettings(cmd) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	noWait, expire := context.WithCancel(ctx)
	expire()
	found := make(chan []string, 1)
	go func() { // since neither opening nor dialling heeds a context
		var names []string
		_ = a.withStore(noWait, fail, func(store pyro.Store) error {
			tables, err := store.Tables(ctx)
			for _, t := range tables {
				names = append(names, t.Name)
			}
			return err
		})
		found <- names
	}()
	select {
	case names := <-found:
		return names
	case <-ctx.Done():
		return nil
	}
}
