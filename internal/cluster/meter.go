package cluster

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/pyro/pyro/replica"
	"github.com/pyro/pyro/translator"
)

// meter samples the requests that this server routes. They are kept by their keys, so they still fit when shards have split.
type meter struct {
	mu    sync.Mutex
	start time.Time
	// drawn is an even draw from the requests, so many, since start. Each has its weight for a rate.
	drawn    []replica.Sample
	requests int
	past     []replica.Sample // never changed in place
}

const meterWindow, drawnPerWindow = 500 * time.Millisecond, 128

func (m *meter) note(table uint64, keys translator.Span, weight float64, write bool) {
	s := replica.Sample{Table: table, From: keys.From, To: keys.To, Rate: weight, Write: write}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.roll()
	if m.requests++; len(m.drawn) < drawnPerWindow {
		m.drawn = append(m.drawn, s)
	} else if i := rand.N(m.requests); i < drawnPerWindow {
		m.drawn[i] = s
	}
}

// roll ends the windows that are over.
func (m *meter) roll() {
	for age := 0; time.Since(m.start) >= meterWindow; age++ {
		if m.start = m.start.Add(meterWindow); age > replica.MostAge {
			m.start = time.Now()
		}
		var next []replica.Sample
		for _, s := range m.past {
			if s.Rate, s.Age = s.Rate*(1-replica.Fading), s.Age+1; s.Age < replica.MostAge {
				next = append(next, s)
			}
		}
		for _, s := range m.drawn {
			s.Rate *= replica.Fading * float64(m.requests) / float64(len(m.drawn)) / meterWindow.Seconds()
			next = append(next, s)
		}
		m.past, m.drawn, m.requests = next, m.drawn[:0], 0
	}
}

func (m *meter) samples() []replica.Sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.roll()
	return m.past
}

// noteRead lets one of a read's shards stand for them all.
func (m *Member) noteRead(wanted []translator.Span, places []place) {
	if len(places) == 0 {
		return
	}
	p := &places[rand.N(len(places))]
	first := slices.IndexFunc(wanted, p.Overlaps)
	keys := translator.Span{From: max(wanted[first].From, p.From), To: min(wanted[len(wanted)-1].To, p.To)}
	m.meter.note(p.Table, keys, float64(len(places)), false)
}

// takeTurn holds the work of this server's shards to the rate that it was given, if any.
func (m *Member) takeTurn(ctx context.Context) error {
	if m.serviceRate == nil || m.serviceRate.Wait(ctx) == nil {
		return nil
	}
	<-ctx.Done() // the turn would come after its deadline
	return ctx.Err()
}
