package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/importer"
)

func (a *app) clusterDrainCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:   "drain SERVER",
		Short: "Move all replicas off a server, and wait until it is empty",
		Long: `Move all replicas and any part in etcd off a server, and wait until that is done. The drain goes on if this
command is stopped. SERVER is an id or an address from 'pyro cluster status'.`,
		Example: "  pyro cluster drain 4 && pyro cluster remove 4",
		Args:    takes("SERVER"),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, server := cmd.Context(), args[0]
			change := (*client.Client).DrainServer
			if undo {
				change = (*client.Client).UndrainServer
			}
			if err := a.withCluster(func(c *client.Client) error { return change(c, ctx, server) }); err != nil {
				return err
			} else if undo {
				a.say("Server %s takes replicas again.", server)
				return nil
			}
			return a.awaitDrain(ctx, server)
		},
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "end the drain, and let the server have replicas again")
	return cmd
}

func isEmpty(s *api.ServerStatus) bool { return s.Replicas == 0 && s.Etcd == "" }

func (a *app) awaitDrain(ctx context.Context, server string) error {
	tell := a.newsteller()
	begun := false // another server than the one that was told may answer, and lag
	err := a.awaitStatus(ctx, 0, nil, func(status *api.ClusterStatusResponse) ([]string, error) {
		i := slices.IndexFunc(status.Servers, func(s *api.ServerStatus) bool { return s.Address == server || strconv.FormatUint(s.Id, 10) == server })
		if i < 0 {
			return nil, fmt.Errorf("server %s is no longer in the cluster", server)
		}
		s := status.Servers[i]
		if begun && !s.Draining {
			return nil, fmt.Errorf("the drain of server %s was undone", server)
		} else if begun = s.Draining; isEmpty(s) {
			return nil, nil
		}
		left := describeDrain(s, status.Servers)
		tell("Server %s still has %s.", server, left)
		return []string{left}, nil
	})
	if err == nil {
		a.say("Server %s is drained; 'pyro cluster remove %[1]s' takes it out for good.", server)
	} else if ctx.Err() != nil {
		a.say("The drain goes on; --undo ends it.")
	}
	return err
}

func describeDrain(s *api.ServerStatus, all []*api.ServerStatus) string {
	parts := []string{importer.Count(s.Replicas, "replica")}
	if s.Etcd != "" {
		parts[0] += " and a part in etcd"
	}
	for _, other := range all {
		if !other.Up {
			parts = append(parts, fmt.Sprintf("server %d is down, which may hold up the drain", other.Id))
		}
	}
	return strings.Join(parts, "; ")
}
