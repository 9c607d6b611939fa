package speed

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

func serveHTTPEcho(string) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println(listener.Addr())
	go func() {
		check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { must(io.WriteString(w, r.URL.RawQuery)) })))
	}()
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func finish(response *http.Response, err error) {
	if check(err); response.StatusCode != http.StatusOK {
		panic(string(must(io.ReadAll(response.Body))))
	}
	must(io.Copy(io.Discard, response.Body))
	check(response.Body.Close())
}

// BenchmarkHTTP times a server process over loopback.
func BenchmarkHTTP(b *testing.B) {
	s := serve(b)
	trips, echo := "http://"+s.HTTP+"/v1/tables/trips", "http://"+startRole(b, "http-echo", "")
	for _, tiny := range []workload.Class{
		{Name: "tiny-count", Where: workload.Square(100), Window: time.Hour, Want: workload.Count},
		{Name: "tiny-rows-of-a-minute", Where: workload.Square(100), Window: time.Minute},
	} {
		b.Run(tiny.Name, func(b *testing.B) {
			var own, bare []time.Duration
			for b.Loop() {
				q := s.ask(&tiny)
				box := q.Shape.(geom.Box)
				from, to := q.During.Micros()
				path := "/rows?" + url.Values{
					"bbox": {fmt.Sprint(box.West, ",", box.South, ",", box.East, ",", box.North)}, "count": {fmt.Sprint(tiny.Want == workload.Count)},
					"from": {formats.FormatTime(from, time.UTC)}, "to": {formats.FormatTime(to, time.UTC)},
				}.Encode()
				own, bare = append(own, timed(func() { finish(web.Get(trips + path)) })), append(bare, timed(func() { finish(web.Get(echo + path)) }))
			}
			ratio := float64(quantile(own, 0.5)) / float64(quantile(bare, 0.5))
			b.ReportMetric(float64(quantile(own, 0.5).Microseconds()), "µs")
			if b.ReportMetric(ratio, "echoes"); ratio > 1.5 {
				b.Errorf("%.2f echoes (%v); the target is 1.5", ratio, quantile(own, 0.5))
			}
		})
	}
	for name, parameters := range map[string]string{"tiles": "", "tiles-filtered": "?where=fare>10"} {
		b.Run(name, func(b *testing.B) { timeTiles(b, trips+"/tiles/%d/%d/%d.mvt"+parameters) })
	}
	b.Run("csv-out", func(b *testing.B) {
		for b.Loop() {
			finish(web.Get(trips + "/rows?format=csv&limit=2000000"))
		}
		b.ReportMetric(2e6*float64(b.N)/b.Elapsed().Seconds(), "rows/s")
	})
	for _, c := range []struct{ rows, callers int }{{1, 1}, {1, 32}, {100_000, 1}} {
		var body bytes.Buffer
		must(formats.Write(&body, formats.NDJSON, time.UTC, func(yield func(*table.Batch, error) bool) { yield(generated(c.rows), nil) }))
		b.Run(fmt.Sprintf("write-%+v", c), func(b *testing.B) {
			for b.Loop() {
				var callers sync.WaitGroup
				for range c.callers {
					callers.Go(func() { finish(web.Post(trips+"-new/rows", "", bytes.NewReader(body.Bytes()))) })
				}
				callers.Wait()
			}
			b.ReportMetric(float64(c.rows*c.callers*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}

// timeTiles takes, at each zoom, the tiles of Times Square and of some rows, and reports the one with the worst median.
func timeTiles(b *testing.B, pattern string) {
	times := map[string][]time.Duration{}
	for b.Loop() {
		for zoom := range 21 {
			for _, p := range append(loadWorkload().Places[:4:4], geom.Point{Lon: -73.9855, Lat: 40.758}) {
				x, y := bucket.TileAt(zoom, p)
				address := fmt.Sprintf(pattern, zoom, x, y)
				times[address] = append(times[address], timed(func() { finish(web.Get(address)) }))
			}
		}
	}
	worst := ""
	for address := range times {
		if worst == "" || quantile(times[address], 0.5) > quantile(times[worst], 0.5) {
			worst = address
		}
	}
	took := quantile(times[worst], 0.5)
	if b.ReportMetric(took.Seconds()*1000, "worst-ms"); took > 100*time.Millisecond {
		b.Errorf("%s takes %v; the target is 100 ms", worst, took)
	}
}

// BenchmarkFences has 100,000 vans report once a second, in batches of 500, among as many depots.
// A row's time is when its batch was due, so a write that starts late counts too.
func BenchmarkFences(b *testing.B) {
	const vans, batchRows, seconds = 100_000, 500, 20
	random := rand.New(rand.NewPCG(*seedFlag, 9))
	place := func() geom.Point { return geom.Point{Lon: 5 + 10*random.Float64(), Lat: 47 + 8*random.Float64()} }
	depots := make([]geom.Zone, vans)
	for i := range depots {
		p := place()
		outline := fmt.Sprintf("POLYGON((%[1]v %[2]v,%[3]v %[2]v,%[3]v %[4]v,%[1]v %[2]v))", p.Lon, p.Lat, p.Lon+0.01, p.Lat+0.01)
		depots[i] = geom.Zone{Name: fmt.Sprint("depot ", i), Shape: must(geom.Parse([]byte(outline)))}
	}
	store := must(client.Dial(servertest.Start(b, buildCommand(b), "--dir", b.TempDir(), "--listen", "127.0.0.1:0").GRPC))
	defer func() { check(store.Close()) }()
	check(store.CreateTable(ctx, table.Schema{Name: "vans"}))
	var delays []time.Duration
	for b.Loop() {
		watching, stop := context.WithCancel(ctx)
		var writers sync.WaitGroup
		started := false
		for update, err := range store.Watch(watching, pyro.Watch{Table: "vans", Zones: must(geom.NewZones(depots))}) {
			if watching.Err() != nil {
				break
			}
			if check(err); !started {
				started = true
				writers.Go(func() {
					var calls sync.WaitGroup
					for i, due := 0, time.Now(); i < seconds*vans; due = due.Add(time.Second * batchRows / vans) {
						rows := make([]pyro.Row, batchRows)
						for j := range rows {
							p := place()
							rows[j], i = pyro.Row{Time: due, Lon: p.Lon, Lat: p.Lat, ID: fmt.Sprint("van ", i%vans)}, i+1
						}
						batch := must(pyro.NewBatch(rows...))
						time.Sleep(time.Until(due))
						calls.Go(func() { check(store.Append(ctx, "vans", batch)) })
					}
					calls.Wait()
					time.AfterFunc(2*time.Second, stop)
				})
			}
			for i := range update.Rows.Len() {
				delays = append(delays, time.Since(time.UnixMicro(update.Rows.Column(table.Time).Ints[i])))
			}
		}
		stop()
		writers.Wait()
	}
	b.ReportMetric(float64(len(delays))/seconds/float64(b.N), "events/s")
	b.ReportMetric(quantile(delays, 0.5).Seconds()*1000, "p50-ms")
	if b.ReportMetric(quantile(delays, 0.99).Seconds()*1000, "p99-ms"); quantile(delays, 0.99) > 50*time.Millisecond {
		b.Errorf("p99 is %v and the median %v; the target is 50 ms", quantile(delays, 0.99), quantile(delays, 0.5))
	}
}
