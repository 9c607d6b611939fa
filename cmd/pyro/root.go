package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// app is what all commands share.
type app struct {
	*console
	dir, memory           string
	server, token, caFile string
}

// wrongCallIfInvalid is for a request that is made of nothing but flags, and which the store may find wrong.
func wrongCallIfInvalid(err error) error {
	if errors.Is(err, fault.Invalid) {
		return ask.UsageError{Cause: err}
	}
	return err
}

// run runs one command line and returns the exit status.
func run(ctx context.Context, c *console, args []string) int {
	root := newRoot(c)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	c.endProgress()
	if _, wrongCall := errors.AsType[ask.UsageError](err); wrongCall || !c.started {
		c.say("pyro: %s\nRun '%s --help' for usage.", strings.ReplaceAll(strings.TrimSpace(err.Error()), "\t", "  "), cmd.CommandPath())
		return exitUsage
	}
	if errors.Is(err, fault.Unauthenticated) {
		err = fmt.Errorf("%w; set PYRO_TOKEN to one from 'pyro token create'", err)
	}
	if !errors.Is(err, syscall.EPIPE) { // as after "| head", which needs no remark
		c.say("pyro: %s", strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"))
	}
	return exitFailure
}

func newRoot(c *console) *cobra.Command {
	a := &app{console: c}
	root := &cobra.Command{
		Use:           "pyro",
		Short:         "Pyro stores what happened at a place and a time, and finds it by area and period.",
		Example:       "  pyro demo\n  pyro import trips yellow_tripdata_2015-01.csv\n  pyro query trips --circle -73.9855,40.758,500m --from 2015-01-10 --count",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(c.out)
	root.SetErr(c.messages)
	flags := root.PersistentFlags()
	flags.StringVar(&a.dir, "dir", "./pyro-data", "the data directory's `path`, or set PYRO_DIR")
	flags.StringVar(&a.memory, "memory", "", "the memory budget, a `size` such as 512MiB, or set PYRO_MEMORY")
	flags.StringVar(&a.server, "server", "", "work through the server at this `address`, or set PYRO_SERVER")
	flags.StringVar(&a.token, "token", "", "the server's `token`; PYRO_TOKEN keeps it out of the list of processes")
	flags.StringVar(&a.caFile, "tls-ca", "", "trust the certificate in this `file`, or set PYRO_TLS_CA")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		if err := a.readSettings(cmd); err != nil {
			return err
		}
		c.started = true
		return nil
	}
	root.AddCommand(a.demoCommand(), a.importCommand(), a.queryCommand(), a.sqlCommand(), a.visitsCommand(), a.watchCommand(), a.deleteCommand(), a.tableCommand(), a.checkCommand(), a.backupCommand(), a.restoreCommand(),
		a.serveCommand(), a.clusterCommand(), a.tokenCommand(), a.queriesCommand(), a.versionCommand())
	refuseRepeats(root)
	a.addCompletions(root)
	return root
}

// takes checks a command's arguments against their names. A last name that ends in "..." may
// repeat, and one in brackets may be left out.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) < len(names) && !strings.HasPrefix(names[len(args)], "[") {
			return fmt.Errorf("%s is missing", strings.TrimSuffix(names[len(args)], "..."))
		}
		if len(args) > len(names) && (len(names) == 0 || !strings.Contains(names[len(names)-1], "...")) {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}
