package speed

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// way is an interface to some store. It has one of store, http, sql and command.
type way struct {
	name    string
	store   pyro.Store
	http    string
	sql     *pgx.Conn
	command []string
	// behind is the store that it reaches, for setting up, or nil if that is a closed directory.
	behind pyro.Store
	// bare is its transport's round trip, without Pyro's work.
	bare func()
}

// outcome is what a call gave. Rows is negative if they were not counted.
type outcome struct{ rows, bytes int64 }

// feature returns a way's call for a question, or nil if that way lacks the feature.
type feature struct {
	name string
	// whole says that the job grows with the table, and changes that the ways' answers are not comparable.
	whole, changes bool
	call           func(w *way, d *draw) func() outcome
}

// BenchmarkWidth times each feature through each interface, on a table of -rows and on a tenth of that.
// A time fails if it is over twice the Go call's plus its transport's, or if it grows over twice as much as its job.
func BenchmarkWidth(b *testing.B) {
	command, echo, carrier := buildCommand(b), newEcho(b), "http://"+startRole(b, "carrier", "")
	const bulk = 64 << 20
	carry := func(bytes int) { finish(web.Get(carrier + "/?" + strconv.Itoa(bytes))) }
	perByte := float64(min(timed(func() { carry(bulk) }), timed(func() { carry(bulk) }))) / bulk
	small := map[string]time.Duration{}
	for _, rows := range []int{*rowsFlag / 10, *rowsFlag} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			ways := openWays(b, command, rows, echo, func() { carry(0) })
			for _, f := range features(b) {
				b.Run(f.name, func(b *testing.B) {
					for b.Loop() {
						line, own := "\nwidth "+strconv.Itoa(rows)+" "+f.name, time.Duration(0)
						for i, t := range timeWays(b, f, ways, rows) {
							if t == nil {
								continue
							}
							w, took := ways[i], quantile(t.calls, 0.5)
							if i == 0 {
								own = took
							}
							gap := float64(took) / (float64(own+quantile(t.bare, 0.5)) + perByte*float64(t.bytes)/float64(len(t.calls)))
							line += fmt.Sprintf(" %s=%.0fµs(%.1f)", w.name, micros(took), gap)
							if gap > 2 {
								b.Errorf("%s takes %.1f times the Go call and its transport", w.name, gap)
							}
							job := 1.0
							if f.whole {
								job = 10
							}
							if key := f.name + w.name; rows != *rowsFlag {
								small[key] = took
							} else if growth := float64(took) / float64(small[key]); small[key] > 0 && growth > 2*job {
								b.Errorf("%s grows %.1f times, and its job %v times", w.name, growth, job)
							}
						}
						fmt.Println(line)
					}
				})
			}
		})
	}
}

type timings struct {
	calls, bare []time.Duration
	bytes       int64
}

// timeWays has the ways take turns with the same fresh questions. The first turn only warms them up.
func timeWays(b *testing.B, f feature, ways []*way, rows int) []*timings {
	const turns, perTurn, mostCalls = 6, 20 * time.Millisecond, 40
	all, random := make([]*timings, len(ways)), rand.New(rand.NewPCG(*seedFlag, uint64(rows)))
	for turn, start := 0, time.Now(); turn < turns && (turn < 3 || time.Since(start) < 10*time.Second); turn++ {
		var draws [mostCalls]*draw
		for i := range draws {
			draws[i] = newDraw(random, rows)
		}
		answers := map[int]int64{}
		for i, w := range ways {
			for n, spent := 0, time.Duration(0); n < mostCalls && spent < perTurn; n++ {
				if f.changes {
					draws[n] = newDraw(random, rows)
				}
				call := f.call(w, draws[n])
				if call == nil {
					break
				}
				var got outcome
				took := timed(func() { got = call() })
				if spent += took; i == 0 {
					answers[n] = got.rows
				} else if want, known := answers[n]; known && !f.changes && got.rows >= 0 && got.rows != want {
					b.Fatalf("%s gives %d rows, and Go %d", w.name, got.rows, want)
				}
				if turn == 0 {
					all[i] = new(timings)
				} else {
					t := all[i]
					t.calls, t.bare, t.bytes = append(t.calls, took), append(t.bare, timed(w.bare)), t.bytes+got.bytes
				}
			}
		}
	}
	return all
}

// openWays loads the rows into two directories, a server and a cluster of three, where they lie in three shards.
func openWays(b *testing.B, program string, rows int, echo, httpEcho func()) []*way {
	splits := []uint64{translator.ShardKey(geom.Point{Lon: 13.37, Lat: 52.5}), translator.ShardKey(geom.Point{Lon: 13.43, Lat: 52.53})}
	load := func(store pyro.Store, spread bool) pyro.Store {
		check(store.CreateTable(ctx, table.Schema{Name: "trips", Zone: "Europe/Berlin"}))
		if spread {
			check(store.(*client.Client).SplitShards(ctx, "trips", splits...))
		}
		check((&workload.Data{Batches: workload.ScooterReports(*seedFlag, rows)}).Load(ctx, store))
		ask(store, pyro.Query{Table: "trips", Shape: geom.World, Visits: &query.Visits{}}, false) // which reads all of the id index
		ask(store, pyro.Query{Table: "trips"}, false)
		return store
	}
	closed, start := b.TempDir(), func() { check(exec.Command(program, "version").Run()) }
	check(load(must(pyro.Open(closed)), false).Close())
	embedded := load(must(pyro.Open(b.TempDir())), false)
	b.Cleanup(func() { check(embedded.Close()) })
	ways := []*way{
		{name: "go", store: embedded, behind: embedded, bare: func() {}},
		{name: "command", command: []string{program, "--dir", closed}, bare: start},
	}

	one := servertest.Start(b, program, "--dir", b.TempDir(), "--listen", "127.0.0.1:0")
	store := must(client.Dial(one.GRPC))
	b.Cleanup(func() { check(store.Close()) })
	c := &servertest.Cluster{T: b, Program: program, Flags: []string{"--no-hot-splits"}}
	c.Grow(3)
	three := c.Dial()
	for _, s := range []struct {
		suffix string
		*servertest.Process
		store pyro.Store
		// A cluster's read or write waits for one more round trip, between its servers.
		quorum func()
	}{{"", one, load(store, false), func() {}}, {"3", c.Members[0].Process, load(three, true), echo}} {
		conn := dialSQL(s.PG)
		ways = append(ways,
			&way{name: "grpc" + s.suffix, store: s.store, behind: s.store, bare: func() { echo(); s.quorum() }},
			&way{name: "http" + s.suffix, http: "http://" + s.HTTP + "/v1/tables/", behind: s.store, bare: func() { httpEcho(); s.quorum() }},
			&way{name: "sql" + s.suffix, sql: conn, behind: s.store, bare: func() { check(conn.Ping(ctx)); s.quorum() }},
			&way{name: "remote" + s.suffix, command: []string{program, "--server", s.GRPC}, behind: s.store, bare: start})
	}
	settle(b, three)
	return ways
}

// serveCarrier answers with as many bytes as the query says.
func serveCarrier(string) {
	listener, block := must(net.Listen("tcp", "127.0.0.1:0")), make([]byte, 256<<10)
	fmt.Println(listener.Addr())
	go func() {
		check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			for left := must(strconv.Atoi(r.URL.RawQuery)); left > 0; left -= len(block) {
				must(w.Write(block[:min(left, len(block))]))
			}
		})))
	}()
}

// lineCounter takes CSV with a header.
type lineCounter struct{ lines, bytes int64 }

func (c *lineCounter) Write(data []byte) (int, error) {
	c.lines, c.bytes = c.lines+int64(bytes.Count(data, []byte("\n"))), c.bytes+int64(len(data))
	return len(data), nil
}

func (c *lineCounter) outcome() outcome { return outcome{c.lines - 1, c.bytes} }

func (w *way) fetch(method, path string, body []byte) outcome {
	response := must(web.Do(must(http.NewRequest(method, w.http+path, bytes.NewReader(body)))))
	if response.StatusCode != http.StatusOK {
		finish(response, nil)
	}
	got := lineCounter{bytes: int64(len(body))}
	must(io.Copy(&got, response.Body))
	check(response.Body.Close())
	return got.outcome()
}

func (w *way) run(args ...string) outcome {
	var got lineCounter
	var messages bytes.Buffer
	cmd := exec.Command(w.command[0], append(args, w.command[1:]...)...)
	if cmd.Stdout, cmd.Stderr = &got, &messages; cmd.Run() != nil {
		panic(messages.String())
	}
	return got.outcome()
}

func (w *way) execute(statement string, args ...any) (got outcome) {
	rows := must(w.sql.Query(ctx, statement, args...))
	for rows.Next() {
		got.rows++
		for _, value := range rows.RawValues() {
			got.bytes += 4 + int64(len(value))
		}
	}
	check(rows.Err())
	return got
}

func tempFile(b *testing.B, name string, content []byte) string {
	path := filepath.Join(b.TempDir(), name)
	check(os.WriteFile(path, content, 0o600))
	return path
}
