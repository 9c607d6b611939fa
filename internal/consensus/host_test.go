package consensus

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/scan"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

const testTable = 7

var everyServer = []uint64{1, 2, 3}

// room is three hosts on disks whose power can be cut.
type room struct {
	t     *testing.T
	disks map[uint64]*vfs.MemFS
	hosts map[uint64]*Host
	// wires is held shared to pass anything on. absent is a server that is cut off, or 0.
	wires     sync.RWMutex
	dark      bool
	absent    atomic.Uint64
	snapshots atomic.Int64
}

func openRoom(t *testing.T, disks map[uint64]*vfs.MemFS) *room {
	r := &room{t: t, disks: disks, hosts: map[uint64]*Host{}}
	logger := slog.New(slog.DiscardHandler)
	for _, server := range everyServer {
		node, err := region.Open("/data", region.Options{FS: disks[server], Logger: logger, Memory: region.LeastMemory, MemstoreRows: 50, DirectRows: 30})
		Must(t, err)
		r.hosts[server], err = Open(Config{
			Server: server, Node: node, Logger: logger, LogBytes: 4 << 10, Changed: func(Status) {},
			Dropped: func(uint64) ([]scan.ColumnID, int64) { return nil, 0 },
			Connect: func(ctx context.Context, to uint64, bulk bool) (func([]byte) error, error) {
				return r.connect(ctx, server, to, bulk), nil
			},
			SendSnapshot: func(ctx context.Context, to uint64, s Snapshot) error { return r.copy(ctx, server, to, s) },
		})
		Must(t, err)
	}
	for server, h := range r.hosts {
		h.SetPeers([]uint64{server%3 + 1, (server+1)%3 + 1})
		h.Start()
		Must(t, h.Found(First(testTable, everyServer)))
	}
	return r
}

func (r *room) passes(from, to uint64) bool {
	r.wires.RLock()
	defer r.wires.RUnlock()
	return !r.dark && r.absent.Load() != from && r.absent.Load() != to
}

func (r *room) connect(ctx context.Context, from, to uint64, bulk bool) func([]byte) error {
	frames := make(chan []byte)
	next := func() ([]byte, error) {
		select {
		case frame := <-frames:
			return frame, nil
		case <-ctx.Done():
			return nil, io.EOF
		}
	}
	go func() { _ = r.hosts[to].Listen(from, bulk, next) }()
	return func(frame []byte) error {
		if !r.passes(from, to) {
			return io.EOF
		}
		select {
		case frames <- frame:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
}

func (r *room) copy(ctx context.Context, from, to uint64, s Snapshot) error {
	return r.hosts[to].ReceiveSnapshot(ctx, s.Offer, func() ([]byte, io.Reader, error) {
		var files bytes.Buffer
		header, write, err := s.Take()
		if err == nil {
			err = write(&files)
		}
		if r.snapshots.Add(1); !r.passes(from, to) {
			err = io.EOF
		}
		return header, &files, err
	})
}

// cutPower returns the disks as they would be found. The wires go first, so no disk has heard what another has lost.
func (r *room) cutPower(random *rand.Rand) map[uint64]*vfs.MemFS {
	r.wires.Lock()
	r.dark = true
	r.wires.Unlock()
	disks := map[uint64]*vfs.MemFS{}
	for server, disk := range r.disks {
		disks[server] = disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 0, RNG: random})
	}
	return disks
}

func (r *room) close() {
	for _, h := range r.hosts {
		h.Close()
	}
	for _, h := range r.hosts {
		Must(r.t, h.config.Node.Close())
	}
}

// atLeader tries something at whichever host leads the shard of a key, until it succeeds or the context ends.
func (r *room) atLeader(ctx context.Context, key uint64, do func(context.Context, *Host, Status) error) bool {
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		for server, h := range r.hosts {
			for _, s := range h.Statuses(0) {
				if s.Has(key) && s.Leader == s.Replica && server != r.absent.Load() {
					attempt, cancel := context.WithTimeout(ctx, time.Second)
					err := do(attempt, h, s)
					if cancel(); err == nil {
						return true
					}
				}
			}
		}
	}
	return false
}

// rowsOf returns the rows of a write: some at one place, with the write's number for their time.
func rowsOf(seq uint64) *scan.Batch {
	random, rows := rand.New(rand.NewPCG(seq, 0)), scan.NewBatch(scan.KeyColumns())
	lon, lat, c := random.Float64()*360-180, random.Float64()*180-90, rows.Columns
	for range 1 + random.IntN(35) {
		c[0].Ints, c[1].Floats, c[2].Floats, c[3].Texts = append(c[0].Ints, int64(seq)), append(c[1].Floats, lon), append(c[2].Floats, lat), append(c[3].Texts, "a")
	}
	return rows
}

func (r *room) write(ctx context.Context, seq uint64) bool {
	rows := rowsOf(seq)
	key := translator.ShardKey(rows.Point(0))
	return r.atLeader(ctx, key, func(ctx context.Context, h *Host, s Status) error {
		_, err := h.Write(ctx, region.AppendRows(Head(fanout.Write{Table: testTable, Span: s.Span}), rows, false, query.RetryKey{Writer: "w", Seq: seq}))
		if err == nil && seq%25 == 0 {
			_ = h.Split(ctx, s.ID(), key)
		}
		return err
	})
}

// expect reads every server's replicas, which must have exactly the writes up to one, and perhaps the next.
func (r *room) expect(acknowledged uint64) {
	for server, h := range r.hosts {
		var pinned []fanout.Pinned
		err := error(fault.Unavailable)
		for start := time.Now(); errors.Is(err, fault.Unavailable) && time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
			pinned, err = h.Pin(r.t.Context(), testTable, []translator.Span{translator.Everywhere}, false)
		}
		Must(r.t, err)
		counts := map[uint64]int{}
		for _, p := range pinned {
			exec.Rows(r.t.Context(), p.Version.Parts, scan.All(), &scan.Projection{Columns: scan.KeyColumns()[:1]}, 0, nil, func(rows *table.Batch, err error) bool {
				Must(r.t, err)
				for _, seq := range rows.Columns[0].Ints {
					counts[uint64(seq)]++
				}
				return true
			})
			p.Version.Release()
		}
		for seq := uint64(1); seq <= acknowledged+1; seq++ {
			if got, want := counts[seq], rowsOf(seq).Len(); got != want && (seq <= acknowledged || got != 0) {
				r.t.Fatalf("server %d has %d rows of write %d, and not %d; %d writes were acknowledged", server, got, seq, want, acknowledged)
			}
		}
	}
}

func TestPowerCutOfAllServersLosesNothing(t *testing.T) {
	random, disks := rand.New(rand.NewPCG(1, 0)), map[uint64]*vfs.MemFS{}
	for _, server := range everyServer {
		disks[server] = vfs.NewCrashableMem()
	}
	var acknowledged atomic.Uint64
	var snapshots int64
	for round := range uint64(4) {
		r := openRoom(t, disks)
		r.expect(acknowledged.Load())
		ctx, stop := context.WithCancel(t.Context())
		var writer sync.WaitGroup
		writer.Go(func() {
			for r.write(ctx, acknowledged.Load()+1) && r.passes(4, 4) {
				acknowledged.Add(1)
				time.Sleep(2 * time.Millisecond)
			}
		})
		// One server misses so much, splits too, that it needs copies.
		for _, absent := range []uint64{round%3 + 1, 0} {
			r.absent.Store(absent)
			for target, start := acknowledged.Load()+60+random.Uint64N(40), time.Now(); acknowledged.Load() < target; time.Sleep(time.Millisecond) {
				if time.Since(start) > time.Minute {
					t.Fatal("writes have stopped")
				}
			}
		}
		disks = r.cutPower(random)
		stop()
		writer.Wait()
		r.close()
		snapshots += r.snapshots.Load()
	}
	r := openRoom(t, disks)
	defer r.close()
	if r.expect(acknowledged.Load()); snapshots+r.snapshots.Load() == 0 {
		t.Error("no replica was ever copied")
	}
}

func TestAShardThatAServerNeverHadElectsALeaderWithItsVote(t *testing.T) {
	r := openRoom(t, map[uint64]*vfs.MemFS{1: vfs.NewMem(), 2: vfs.NewMem(), 3: vfs.NewMem()})
	defer r.close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	seq := uint64(0)
	for _, absent := range []uint64{3, 1} {
		r.absent.Store(absent)
		for range 200 {
			if seq++; !r.write(ctx, seq) {
				t.Fatalf("without server %d, write %d never got through", absent, seq)
			}
			if seq%50 == 0 {
				time.Sleep(electionTicks * tick / 2) // so that the leader finds the other silent, and cuts its log
			}
		}
	}
	r.absent.Store(0)
	r.expect(seq)
}
