package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/pyro/pyro/internal/ask"
)

// readSettings fills the shared flags, and those of serve, from PYRO_ variables where they were not given.
func (a *app) readSettings(cmd *cobra.Command) (err error) {
	if err := given(cmd).RefuseEmpty("dir", "server"); err != nil {
		return err
	}
	serving, dirGiven := cmd.Name() == "serve", cmd.Flag("dir").Changed
	if cmd.Flag("server").Changed && serving {
		return ask.Usagef("--server names another server; to say where this one listens, give --listen")
	} else if cmd.Flag("server").Changed && dirGiven {
		return ask.Usagef("give --dir or --server, not both")
	}
	settings := cmd.Root().PersistentFlags()
	if serving {
		settings = cmd.Flags()
	}
	settings.VisitAll(func(flag *pflag.Flag) {
		variable := "PYRO_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := os.Getenv(variable); value != "" && !flag.Changed && err == nil {
			if err = flag.Value.Set(value); err != nil {
				err = ask.Usagef("%s is %q: %w", variable, value, err)
			}
		}
	})
	if dirGiven || serving {
		a.server = ""
	}
	return err
}
