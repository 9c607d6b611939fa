package server

import (
	"context"
	"time"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/table"
)

// systemTables returns those of the schema sys. They take the right that the commands which show the same do.
func (s *Server) systemTables(c *client) map[string]func(context.Context) (*table.Batch, error) {
	list := func(fields string, get func(context.Context) ([][]any, error)) func(context.Context) (*table.Batch, error) {
		return func(ctx context.Context) (*table.Batch, error) {
			if err := c.Check(access.Admin, access.AllTables); err != nil {
				return nil, err
			}
			rows, err := get(ctx)
			if err != nil {
				return nil, err
			}
			return formats.Tabulate(statement.Fields(fields), rows)
		}
	}
	return map[string]func(context.Context) (*table.Batch, error){
		"sys.servers":  list("id:int address zone up:bool draining:bool replicas:int leads:int bytes:int", s.serverRows),
		"sys.shards":   list("table_name name leader:int replicas:int rows:int bytes:int load:float", s.shardRows),
		"sys.segments": list("file rows:int deleted:int bytes:int first:timestamp last:timestamp west:float south:float east:float north:float", s.segmentRows),
		"sys.queries":  list("id:int table_name what caller started:timestamp state rows:int", s.queryRows),
	}
}

// status shows a single server as a cluster of one, with a shard for each table.
func (s *Server) status(ctx context.Context) (*api.ClusterStatusResponse, error) {
	if s.member != nil {
		return s.member.Status(ctx), nil
	}
	tables, err := s.store.Tables(ctx)
	self := &api.ServerStatus{Id: 1, Address: s.addr, Up: true, Replicas: int64(len(tables)), Leads: int64(len(tables))}
	status := &api.ClusterStatusResponse{Servers: []*api.ServerStatus{self}}
	for _, t := range tables {
		self.Bytes += t.Bytes
		status.Shards = append(status.Shards, &api.ShardStatus{Table: t.Name, Name: t.Name, Leader: 1, Voters: []uint64{1}, Rows: t.Rows, Bytes: t.Bytes})
	}
	return status, err
}

func (s *Server) serverRows(ctx context.Context) (rows [][]any, err error) {
	status, err := s.status(ctx)
	for _, v := range status.Servers {
		rows = append(rows, []any{int64(v.Id), v.Address, v.Zone, v.Up, v.Draining, v.Replicas, v.Leads, v.Bytes})
	}
	return rows, err
}

func (s *Server) shardRows(ctx context.Context) (rows [][]any, err error) {
	status, err := s.status(ctx)
	for _, v := range status.Shards {
		rows = append(rows, []any{v.Table, v.Name, int64(v.Leader), len(v.Voters), v.Rows, v.Bytes, v.Load})
	}
	return rows, err
}

func (s *Server) segmentRows(context.Context) (rows [][]any, _ error) {
	for _, f := range s.node.Segments() {
		r := f.Bounds
		rows = append(rows, []any{f.Name, f.Rows, f.Deleted, f.FileSize, time.UnixMicro(f.First), time.UnixMicro(f.Last), r.West, r.South, r.East, r.North})
	}
	return rows, nil
}

func (s *Server) queryRows(context.Context) (rows [][]any, _ error) {
	for _, r := range s.running.list() {
		rows = append(rows, []any{int64(r.id), r.query.Table, r.what(), r.caller(), r.started, r.state(), r.rows.Load()})
	}
	return rows, nil
}
