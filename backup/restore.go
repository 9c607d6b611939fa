package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/query"
)

// Restore makes one of a backup's tables in a store, under a name. The table appears only once it is whole.
func (r *Repository) Restore(ctx context.Context, store query.Store, t Table, name string, options query.LoadOptions) error {
	in, out := io.Pipe()
	sent := make(chan error, 1)
	go func() {
		err := r.send(ctx, t, out)
		out.CloseWithError(err)
		sent <- err
	}()
	err := store.Load(ctx, name, options, in)
	in.CloseWithError(io.ErrClosedPipe)
	if cause := <-sent; err != nil && !errors.Is(cause, io.ErrClosedPipe) {
		return cmp.Or(cause, err)
	}
	return err
}

// send fetches the next files while it writes one.
func (r *Repository) send(ctx context.Context, t Table, to io.Writer) error {
	type fetched struct {
		data []byte
		err  error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var coming []chan fetched
	segments := t.segments()
	for _, record := range t.records {
		for ; len(coming) < filesAtOnce && len(segments) > 0; segments = segments[1:] {
			result, digest := make(chan fetched, 1), segments[0].Digest
			coming = append(coming, result)
			go func() {
				data, err := r.file(ctx, digest)
				result <- fetched{data, err}
			}()
		}
		var file fetched
		if record.Segment != nil {
			record.Segment = new(*record.Segment)
			record.Segment.Follows, file, coming = true, <-coming[0], coming[1:]
		}
		if file.err != nil {
			return file.err
		} else if err := dump.Write(to, record); err != nil {
			return err
		} else if _, err := bytes.NewReader(file.data).WriteTo(to); err != nil {
			return err
		}
	}
	return nil
}

// Mend replaces a table's damaged file by its copy. It fails with fault.NotFound if no backup has that very file.
func (r *Repository) Mend(ctx context.Context, store query.Store, table string, damage query.Damage) error {
	if damage.Digest == "" {
		return fault.NotFound.Errorf("%s has no digest by which to find its copy", damage.File)
	}
	data, err := r.file(ctx, damage.Digest)
	if err != nil {
		return err
	}
	return store.Mend(ctx, table, damage.File, bytes.NewReader(data))
}
