package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/table"
)

type statusList func(*api.ClusterStatusResponse) (*table.Batch, error)

func (a *app) clusterStatusCommand() *cobra.Command {
	var output outputFlags
	var tables, shards bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "List the servers, the tables' shards, and what is at risk",
		Long: `List the servers and sum up each table's shards. Formats other than table hold one list: the servers, unless
--tables or --shards is given. Whatever keeps the cluster from being able to lose a server goes to standard error.`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			format, err := output.listFormat(a.console)
			if err != nil {
				return err
			}
			lists := []statusList{listServers}
			switch {
			case shards && tables:
				return given(cmd).Excludes("shards", "tables")
			case shards:
				lists[0] = listShards
			case tables:
				lists[0] = listShardedTables
			}
			return a.withCluster(func(c *client.Client) error {
				status, err := c.ClusterStatus(cmd.Context())
				if err != nil {
					return err
				}
				if format == ask.Table && !shards && !tables && len(status.Shards) > 0 {
					lists = append(lists, listShardedTables)
				}
				err = output.write(a.console, format, func(w io.Writer) error { return writeStatus(w, format, status, lists) })
				if err == nil {
					a.sayRisks(status.Risks)
				}
				return err
			})
		},
	}
	cmd.Flags().BoolVar(&tables, "tables", false, "list only the tables")
	cmd.Flags().BoolVar(&shards, "shards", false, "list every shard")
	output.addTo(cmd, "table, csv, ndjson or json")
	return cmd
}

func writeStatus(w io.Writer, format *ask.Format, status *api.ClusterStatusResponse, lists []statusList) error {
	for i, list := range lists {
		if i > 0 {
			if _, err := fmt.Fprintln(w); err != nil {
				return err
			}
		}
		if _, err := format.Write(w, time.UTC, ask.Single(list(status))); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) sayRisks(risks []string) {
	if len(risks) == 0 {
		a.say("The cluster could lose any one server.")
	}
	for _, risk := range risks {
		a.say("At risk: %s.", risk)
	}
}

func listServers(status *api.ClusterStatusResponse) (*table.Batch, error) {
	return ask.ListOf(status.Servers, []string{"server", "address", "zone", "state", "etcd", "replicas", "leads", "bytes"}, func(s *api.ServerStatus) []any {
		state := "up"
		switch {
		case !s.Up:
			state = "down"
		case s.Draining && isEmpty(s):
			state = "drained"
		case s.Draining:
			state = "draining"
		}
		return []any{s.Id, s.Address, s.Zone, state, s.Etcd, s.Replicas, s.Leads, s.Bytes}
	})
}

func listShards(status *api.ClusterStatusResponse) (*table.Batch, error) {
	return ask.ListOf(status.Shards, []string{"table", "shard", "leader", "voters", "learners", "pinned_to", "spread", "rows", "bytes"}, func(s *api.ShardStatus) []any {
		var leader, pin any
		if s.Pin != 0 {
			pin = s.Pin
		}
		if s.Leader != 0 {
			leader = s.Leader
		}
		return []any{s.Table, s.Name, leader, ask.JoinIDs(s.Voters), ask.JoinIDs(s.Learners), pin, s.Spread, s.Rows, s.Bytes}
	})
}

func listShardedTables(status *api.ClusterStatusResponse) (*table.Batch, error) {
	type summary struct {
		name                                              string
		shards, regions, leaderless, copying, rows, bytes int64
	}
	var tables []summary
	for i, shard := range status.Shards {
		isFirst := i == 0 || status.Shards[i-1].Table != shard.Table
		if isFirst {
			tables = append(tables, summary{name: shard.Table})
		}
		t := &tables[len(tables)-1]
		if shard.Leader == 0 {
			t.leaderless++
		} else if isFirst || status.Shards[i-1].Leader != shard.Leader {
			t.regions++
		}
		t.shards++
		t.copying, t.rows, t.bytes = t.copying+int64(len(shard.Learners)), t.rows+shard.Rows, t.bytes+shard.Bytes
	}
	return ask.ListOf(tables, []string{"table", "shards", "regions", "leaderless", "copying", "rows", "bytes"}, func(t summary) []any {
		return []any{t.name, t.shards, t.regions, t.leaderless, t.copying, t.rows, t.bytes}
	})
}
