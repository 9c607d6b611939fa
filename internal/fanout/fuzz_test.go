package fanout_test

import (
	"bytes"
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var fuzzed = append([]query.Query{{}, {Aggregates: []string{"stddev(n)", "avg(lon)", "p95(n)"}}}, kinds...)

// record runs each fuzzed query, and passes on its tasks and replies.
func record(f *testing.F, m *mirror, use func(kind uint8, task, reply []byte)) {
	var mu sync.Mutex
	for kind, q := range fuzzed {
		m.tamper = func(_ uint64, task []byte, reply func([]byte) error) func([]byte) error {
			return func(data []byte) error {
				mu.Lock()
				use(uint8(kind), task, data)
				mu.Unlock()
				return reply(data)
			}
		}
		_, err := table.Collect(m.Query(f.Context(), q))
		must(f, err)
	}
}

func noPanic(t *testing.T, err error) {
	if err != nil && strings.Contains(err.Error(), "internal error") {
		t.Fatal(err)
	}
}

func FuzzReplies(f *testing.F) {
	m := fleet(f, 40, 2, eachSecond)
	record(f, m, func(kind uint8, _, reply []byte) { f.Add(kind, reply) })
	f.Fuzz(func(t *testing.T, kind uint8, forged []byte) {
		m.tamper = func(server uint64, _ []byte, reply func([]byte) error) func([]byte) error {
			if server != 1 {
				return reply
			}
			return func([]byte) error { return reply(forged) }
		}
		_, err := table.Collect(m.Query(t.Context(), fuzzed[int(kind)%len(fuzzed)]))
		noPanic(t, err)
	})
}

func FuzzTasks(f *testing.F) {
	m := fleet(f, 40, 2, eachSecond)
	record(f, m, func(kind uint8, task, _ []byte) { f.Add(kind, task) })
	f.Fuzz(func(t *testing.T, kind uint8, task []byte) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		// A site trusts the schema to fit its rows, so a task with another is decoded but reads none.
		if !bytes.Contains(task, wire.AppendBytes(nil, m.engines[0].EncodedSchema(m.copy))) {
			cancel()
		}
		noPanic(t, m.engines[1].Answer(ctx, &fuzzed[int(kind)%len(fuzzed)], task, func([]byte) error { return nil }))
	})
}
