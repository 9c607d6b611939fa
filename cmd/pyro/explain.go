package main

import (
	"time"

	"github.com/dustin/go-humanize"

	"github.com/pyro/pyro/query"
)

func (a *app) explain(s *query.Stats, took time.Duration) {
	for _, line := range []struct {
		name  string
		value int64
	}{
		{"segments", s.Segments}, {"key ranges", s.KeyRanges}, {"tiles", s.Tiles}, {"blocks", s.Blocks}, {"pages", s.Pages},
		{"reads", s.Reads}, {"bytes", s.Bytes}, {"rows tested", s.RowsTested}, {"rows returned", s.RowsReturned},
	} {
		a.say("%-13s %13s", line.name, humanize.Comma(line.value))
	}
	a.say("%-13s %10.3f ms", "time", took.Seconds()*1000)
}
