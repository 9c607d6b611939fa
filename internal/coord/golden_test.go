package coord

import (
	"encoding/json/v2"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var goldenFlag = flag.String("write-golden", "", "add a data directory of this name to testdata, for a new format")

// writeGolden stores a table that has segments, marks, retry keys and commands in the log.
func writeGolden(t *testing.T, path string) {
	options, r := tiny(vfs.Default), NewRandom(11)
	options.Layout.TileRows, options.Layout.BlockRows = 64, 32
	store, err := Open(path, options)
	Must(t, err)
	var m Model
	for step := range uint64(24) {
		r.Widen = step > 12
		change := r.Change(t, "t", m, 60, query.RetryKey{Writer: "w", Seq: step + 1, Lasting: true})
		Must(t, change.Do(store))
		m = change.After
	}
	Must(t, store.Close())
	Must(t, os.WriteFile(path+".rows", []byte(strings.Join(m.Lines(), "\n")), 0o600))
}

func TestDataOfEveryFormatOpens(t *testing.T) {
	if *goldenFlag != "" {
		writeGolden(t, filepath.Join("testdata", *goldenFlag))
	}
	lists, err := filepath.Glob("testdata/*.rows")
	if err != nil || len(lists) == 0 {
		t.Fatal("testdata has no data directory", err)
	}
	for _, list := range lists {
		want, err := os.ReadFile(list)
		Must(t, err)
		copied := t.TempDir()
		Must(t, os.CopyFS(copied, os.DirFS(strings.TrimSuffix(list, ".rows"))))
		store, err := Open(copied, tiny(vfs.Default))
		Must(t, err)
		for range 2 {
			rows, err := Read(t, store, query.Query{Table: "t"})
			if err != nil || !slices.Equal(rows.Lines(), strings.Split(string(want), "\n")) {
				t.Errorf("%s does not list the %d rows that were read (%v)", list, len(rows), err)
			}
			Must(t, store.Check(t.Context(), "t"))
			Must(t, store.Compact(t.Context(), "t"))
		}
		if seq, err := store.LastSeq(t.Context(), "t", "w"); seq != 24 {
			t.Errorf("the writer is at %d (%v)", seq, err)
		}
		Must(t, store.Close())
	}
}

func TestARetentionRaisesTheSchemasVersion(t *testing.T) {
	for retain, version := range map[time.Duration]int{0: 1, time.Hour: 2} {
		d, err := newDefinition(table.Schema{Name: "t", Retain: retain})
		Must(t, err)
		stored, err := json.Marshal(d)
		Must(t, err)
		if read, err := decodeDefinition(stored); err != nil || d.Version != version || read.schema().Retain != retain {
			t.Errorf("a retention of %v is stored as %s (%v)", retain, stored, err)
		}
	}
}
