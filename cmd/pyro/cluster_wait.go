package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
)

const (
	statusInterval = 200 * time.Millisecond
	// statusPatience bounds one question, so that a server that hangs is asked again.
	statusPatience = 10 * time.Second
)

func (a *app) clusterWaitCommand() *cobra.Command {
	var servers int
	timeout := 5 * time.Minute
	cmd := &cobra.Command{
		Use:     "wait --servers N",
		Short:   "Wait until N servers are up, and the cluster could lose any one",
		Long:    "Wait until N servers are up, and every shard and etcd could lose any one of them. That takes at least three.",
		Example: "  pyro cluster wait --server 127.0.0.1:7654 --servers 3 --timeout 1m",
		Args:    takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if servers < 1 {
				return ask.Usagef("give --servers, the number of servers that must be up")
			}
			tell := a.newsteller()
			err := a.awaitServers(cmd.Context(), servers, timeout, func(missing []string) { tell("Waiting: %s", strings.Join(missing, "\n  ")) })
			if err == nil {
				a.sayRisks(nil)
			}
			return err
		},
	}
	cmd.Flags().IntVar(&servers, "servers", 0, "wait for `N` servers to be up")
	cmd.Flags().Var((*ask.Duration)(&timeout), "timeout", "fail after this long; 0 waits without end")
	return cmd
}

func (a *app) awaitServers(ctx context.Context, servers int, timeout time.Duration, waiting func(missing []string)) error {
	return a.awaitStatus(ctx, timeout, waiting, func(status *api.ClusterStatusResponse) (missing []string, _ error) {
		up, down := 0, ""
		for _, s := range status.Servers {
			if s.Up {
				up++
			} else {
				down += fmt.Sprintf("; server %d at %s is down", s.Id, s.Address)
			}
		}
		if up < servers {
			missing = append(missing, fmt.Sprintf("%d of %d servers are up%s", up, servers, down))
		}
		return append(missing, status.Risks...), nil
	})
}

// awaitStatus asks for the cluster's status until check finds nothing missing. It outlasts servers
// that are starting or restarting. A timeout of 0 is none, and waiting may be nil.
func (a *app) awaitStatus(ctx context.Context, timeout time.Duration, waiting func(missing []string), check func(*api.ClusterStatusResponse) (missing []string, _ error)) error {
	limited := ctx
	if timeout > 0 {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	missing := []string{"no server has answered"}
	for limited.Err() == nil {
		status, err := a.askStatus(limited)
		switch {
		case err == nil:
			if missing, err = check(status); err != nil || len(missing) == 0 {
				return err
			}
		case limited.Err() != nil || errors.Is(err, context.DeadlineExceeded):
		case errors.Is(err, fault.Unavailable):
			missing = []string{err.Error()}
		default:
			return err
		}
		if waiting != nil {
			waiting(missing)
		}
		select {
		case <-time.After(statusInterval):
		case <-limited.Done():
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("still waiting after %v:\n  %s", timeout, strings.Join(missing, "\n  "))
}

// askStatus connects anew, since the address of a directory's server changes when it restarts.
func (a *app) askStatus(ctx context.Context) (*api.ClusterStatusResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, statusPatience)
	defer cancel()
	var status *api.ClusterStatusResponse
	done := make(chan error, 1)
	go func() { // dialling takes no context
		done <- a.withCluster(func(c *client.Client) (err error) {
			status, err = c.ClusterStatus(ctx)
			return err
		})
	}()
	select {
	case err := <-done:
		return status, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
