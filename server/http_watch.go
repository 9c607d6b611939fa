package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/query"
)

const eventStream = "text/event-stream"

func appendEvent(dst []byte, cursor string, line []byte) []byte {
	return append(append(append(append(append(dst, "id: "...), cursor...), "\ndata: "...), line...), '\n')
}

// streamWatch sends server-sent events, unless a format is asked for.
func (e *exchange) streamWatch() error {
	q, schema, err := e.question(ask.WatchParams, true, ask.NDJSON, (*ask.Question).ParseWatch)
	if err != nil {
		return err
	}
	q.Resume = cmp.Or(e.request.Header.Get("Last-Event-ID"), q.Resume)
	asEvents, mediaType, write := q.Output.Name == "", q.Format.MediaType, q.UpdateWriter(nil)
	if asEvents {
		mediaType, write = eventStream, q.UpdateWriter(appendEvent)
	}
	ctx, cancel := context.WithCancelCause(e.ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-e.draining:
			cancel(errDraining)
		case <-ctx.Done():
		}
	}()
	var text []byte
	return e.watch(ctx, q.Watch(schema), e.end, func(update query.Update) (err error) {
		if text, err = write(text[:0], update.Rows); err != nil {
			return err
		} else if asEvents && update.Rows.Len() == 0 {
			text = append(append(append(text, "id: "...), update.Cursor...), "\n\n"...)
		}
		if !e.begun {
			e.w.Header().Set("Content-Type", mediaType)
			e.w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold events back
			e.begun = true
		}
		if _, err = e.w.Write(text); err != nil {
			return err
		}
		return http.NewResponseController(e.w).Flush()
	})
}
