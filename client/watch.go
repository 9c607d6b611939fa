package client

import (
	"context"
	"errors"
	"iter"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
)

var errStopped = errors.New("no more updates are wanted")

// Watch streams events or rows as they happen. It resumes by itself when a server fails,
// and gives up only once none has advanced for the client's patience.
func (c *Client) Watch(ctx context.Context, w query.Watch) iter.Seq2[query.Update, error] {
	return func(yield func(query.Update, error) bool) {
		request, err := protocol.FromWatch(&w)
		for again := err == nil; again; {
			again = false
			err = c.retry(ctx, w.Table, func(ctx context.Context, a attempt) error {
				advanced, err := a.watch(ctx, request, yield)
				if err = c.explain(ctx, err); errors.Is(err, fault.NoMajority) {
					err = fault.Unavailable.Errorf("%s", err.Error()) // worth waiting for
				}
				if again = advanced && errors.Is(err, fault.Unavailable); again {
					return finalError{err} // so that patience begins anew
				}
				return err
			})
		}
		if !errors.Is(err, errStopped) {
			yield(query.Update{}, err)
		}
	}
}

// watch keeps the request's cursor up to date, and reports whether it got beyond the update that opens every stream.
func (a attempt) watch(ctx context.Context, request *api.WatchRequest, yield func(query.Update, error) bool) (advanced bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := a.Watch(ctx, request)
	response := &api.QueryResponse{}
	in, updates := &protocol.WithBatch{Message: response, Path: protocol.InQueryResponse}, 0
	for ; err == nil; updates++ {
		if err = stream.RecvMsg(in); err != nil {
			break
		} else if in.Err != nil {
			return false, in.Err
		}
		if request.Resume = response.Cursor; !yield(query.Update{Rows: &in.Batch, Cursor: response.Cursor}, nil) {
			return false, errStopped
		}
	}
	return updates > 1, err
}
