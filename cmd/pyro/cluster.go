package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
)

func (a *app) clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Show and manage a cluster, or start one to try",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return ask.Usagef("give one of status, regions, wait, split, move, drain, remove, secret and dev")
		},
	}
	cmd.AddCommand(a.clusterStatusCommand(), a.clusterRegionsCommand(), a.clusterSplitCommand(), a.clusterMoveCommand())
	cmd.AddCommand(a.clusterWaitCommand(), a.clusterDrainCommand(), a.clusterDevCommand(), &cobra.Command{
		Use:   "remove SERVER",
		Short: "Take a server that is drained or down out of the cluster for good",
		Long:  "Take a server that is drained or down out of the cluster for good. SERVER is an id or an address from 'pyro cluster status'.",
		Args:  takes("SERVER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.withCluster(func(c *client.Client) error { return c.RemoveServer(cmd.Context(), args[0]) })
			if err == nil {
				a.say("Removed server %s.", args[0])
			}
			return err
		},
	}, &cobra.Command{
		Use:   "secret",
		Short: "Print the secret with which a server joins",
		Args:  takes(),
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.printJoinSecret(cmd.Context()) },
	})
	return cmd
}

// printJoinSecret waits a while for the directory's server, which a script may only just have started.
func (a *app) printJoinSecret(ctx context.Context) error {
	const patience = 15 * time.Second
	deadline, tell := time.Now().Add(patience), a.newsteller()
	for {
		err := a.withCluster(func(c *client.Client) error {
			secret, err := c.JoinSecret(ctx)
			if err == nil {
				_, err = fmt.Fprintln(a.out, secret)
			}
			return err
		})
		if a.server != "" || !errors.Is(err, fault.Unavailable) || time.Now().After(deadline) {
			return err
		}
		tell("Waiting up to %v for a server on %s.", patience, a.dir)
		if err := pause(ctx, statusInterval); err != nil {
			return err
		}
	}
}

// dialServer connects to --server, or to the server that holds the directory. It never opens
// the directory, which would keep out a server that is starting.
func (a *app) dialServer() (*client.Client, error) {
	if a.server == "" {
		c, err := a.dialHolder()
		if err != nil {
			return nil, fault.Unavailable.Errorf("no server is running on %s; for one elsewhere, give --server", a.dir)
		}
		return c, nil
	}
	c, err := client.Config{Token: a.token, CAFile: a.caFile}.Dial(a.server)
	return c, wrongCallIfInvalid(err)
}

func (a *app) withCluster(use func(*client.Client) error) error {
	c, err := a.dialServer()
	if err != nil {
		return err
	}
	return errors.Join(use(c), c.Close())
}
