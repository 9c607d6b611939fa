package server

import (
	"context"
	"crypto/tls"
	"iter"
	"net"
	"time"

	"github.com/pyro/pyro/internal/access"
	"github.com/pyro/pyro/internal/pgwire"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

func (s *Server) serveSQL(listener net.Listener, certificate *tls.Config) {
	meter := s.metrics.meter("SQL")
	s.sqlServer = &pgwire.Server{
		TLS: certificate, Stall: s.config.Stall, Admit: s.admitSQL, Panicked: s.panicked,
		Finished: func(start time.Time, err error) {
			if err != nil {
				err = protocol.Status(err).Err()
			}
			meter.since(start, &err)
		},
	}
	s.serve(func() error { return s.sqlServer.Serve(listener) })
}

func (s *Server) admitSQL(password string, from net.Addr, breakOff func()) (statement.Env, error) {
	c := &client{Caller: s.tokens.Caller(password), address: from}
	c.store = access.Guard(s.store, c.Caller)
	store := &sqlStore{c.store, s, c, breakOff}
	_, err := c.Token()
	return statement.Env{
		Store: store, Schema: store.schema, System: s.systemTables(c), RoomForCopy: s.limits.roomForWrite,
		MayWrite: func(name string) error { return c.Check(access.Write, name) },
	}, err
}

// sqlStore is the store as a SQL session uses it: its queries are listed and paced, and can be killed.
type sqlStore struct {
	query.Store
	server   *Server
	client   *client
	breakOff func()
}

func (s *sqlStore) schema(ctx context.Context, name string) (table.Schema, error) {
	if err := s.client.Check(access.Read, name); err != nil {
		return table.Schema{}, err
	}
	return s.server.schemaFor(ctx, s.client, name)
}

func (s *sqlStore) context(ctx context.Context) context.Context {
	return context.WithValue(ctx, clientKey{}, s.client)
}

func (s *sqlStore) run(ctx context.Context, asked string, q query.Query, work func(*running) error) (err error) {
	var r *running
	r = s.server.begin(s.context(ctx), asked, q, func(error) {
		r.leaveLane() // a suspended portal learns of its end only when it is asked for more
		r.sending.Store(0)
		s.breakOff()
	})
	defer r.finish(&err)
	if err = work(r); q.Stats != nil {
		*q.Stats = r.stats
	}
	return err
}

func (s *sqlStore) Count(ctx context.Context, q query.Query) (n int64, err error) {
	err = s.run(ctx, "count", q, func(r *running) error {
		n, err = s.Store.Count(r.ctx, r.query)
		return err
	})
	return n, err
}

func (s *sqlStore) Query(ctx context.Context, q query.Query) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		wanted, size := true, 0
		err := s.run(ctx, "rows", q, func(r *running) error {
			for rows, err := range s.Store.Query(r.ctx, r.query) {
				if err != nil {
					return err
				} else if size += rows.Size(); size > messageBytes && !r.tryLane(&s.server.limits.large) {
					err = r.waitFor(&s.server.limits.large)
				}
				if r.rows.Add(int64(rows.Len())); err == nil {
					err = r.whileSending(func() error {
						wanted = yield(rows, nil)
						return nil
					})
				}
				if err != nil || !wanted {
					return err
				}
			}
			return nil
		})
		if err != nil && wanted {
			yield(nil, err)
		}
	}
}

func (s *sqlStore) Append(ctx context.Context, name string, rows *table.Batch, _ ...query.WriteOption) error {
	return s.server.storeRows(s.context(ctx), name, rows, false, query.RetryKey{}, rows.Size())
}
