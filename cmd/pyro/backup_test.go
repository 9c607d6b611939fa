package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

// startSeaweed runs a real S3 store, behind a proxy that fails some requests and makes each page of a listing short.
func startSeaweed(t *testing.T) (env []string) {
	if _, err := exec.LookPath("weed"); err != nil {
		t.Skip("SeaweedFS is not installed")
	}
	dir := t.TempDir()
	Must(t, os.WriteFile(dir+"/s3.json", []byte(`{"identities":[{"name":"test","credentials":[{"accessKey":"key","secretKey":"secret"}],"actions":["Admin","Read","Write","List"]}]}`), 0o600))
	args := []string{
		"server", "-dir", dir, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-master.raftHashicorp",
		"-master.electionTimeout=500ms", "-s3", "-s3.config", dir + "/s3.json", "-s3.port.iceberg=0", "-filer.localSocket", dir + "/f", "-s3.localSocket", dir + "/s",
	}
	var address string
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		address = servertest.FreeAddress()
		_, text, _ := net.SplitHostPort(address)
		port, _ := strconv.Atoi(text)
		args = append(args, fmt.Sprintf("-%s.port=%d", part, port), fmt.Sprintf("-%s.port.grpc=%d", part, port+1))
	}
	weed := exec.CommandContext(t.Context(), "weed", args...)
	weed.Dir, weed.Env = dir, []string{"AWS_EC2_METADATA_DISABLED=true"}
	Must(t, weed.Start())
	t.Cleanup(func() { _ = weed.Wait() })
	store, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4("key", "secret", ""), Region: "us-east-1"})
	Must(t, err)
	for start := time.Now(); store.MakeBucket(t.Context(), "bucket", minio.MakeBucketOptions{}) != nil; time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 2*time.Minute {
			t.Fatal("SeaweedFS did not start")
		}
	}
	var requests atomic.Int64
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1)%7 == 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if q := r.URL.Query(); q.Has("list-type") {
			q.Set("max-keys", "2")
			r.URL.RawQuery = q.Encode()
			r.Header.Del("Authorization")
			r = signer.SignV4(*r, "key", "secret", "", "us-east-1")
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return []string{"AWS_ENDPOINT_URL=" + proxy.URL, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID=key", "AWS_SECRET_ACCESS_KEY=secret", "AWS_EC2_METADATA_DISABLED=true"}
}

// drill is a table of trips, and one whose rows are numbered as they are written.
type drill struct {
	*testing.T
	env     []string
	place   string
	written atomic.Int64
}

const drillTrips = 60_000

func numbered(n int64) pyro.Row {
	return pyro.Row{Time: time.Unix(n, 0), Lon: float64(n*37%360 - 180), Lat: float64(n*11%180 - 90), ID: "van", Attrs: map[string]any{"n": n}}
}

// underLoad writes all the while.
func (d *drill) underLoad(store pyro.Store, do func()) {
	var writer sync.WaitGroup
	var over atomic.Bool
	defer writer.Wait()
	defer over.Store(true)
	writer.Go(func() {
		for ; !over.Load(); time.Sleep(5 * time.Millisecond) {
			if err := store.Append(d.Context(), "live", Batch(d, numbered(d.written.Load()))); err != nil {
				d.Error(err)
				return
			}
			d.written.Add(1)
		}
	})
	do()
}

// killedThenRun kills a command later and later, until it gets to its end. After each kill, whatever is there must be whole.
func (d *drill) killedThenRun(server, command string, whole func()) {
	kills := 0
	for after := 15 * time.Millisecond; ; after, kills = after*2+rand.N(10*time.Millisecond), kills+1 {
		ctx, cancel := context.WithTimeout(d.Context(), after)
		cmd := exec.CommandContext(ctx, "pyro", strings.Fields(command+" "+d.place+" --server "+server)...)
		cmd.Env = d.env
		output, err := cmd.CombinedOutput()
		killed := ctx.Err() != nil
		if cancel(); err == nil {
			break
		} else if !killed {
			d.Fatalf("%s: %v: %s", command, err, output)
		}
		whole()
	}
	d.Logf("%s was killed %d times", command, kills)
}

func (d *drill) copyOver(from, to *client.Client, source, target string, trips Model) {
	var before int64
	d.underLoad(from, func() {
		for d.written.Load() < 20 && !d.Failed() {
			time.Sleep(time.Millisecond)
		}
		before = d.written.Load()
		d.killedThenRun(source, "backup", func() {})
	})
	runs(d.T, 0, d.env, []string{"backup", "verify", d.place}, ": ok")
	d.killedThenRun(target, "restore --replace", func() {
		if n, err := to.Count(d.Context(), query.Query{Table: "trips"}); err == nil && n != drillTrips {
			d.Errorf("a restore that was killed left %d trips", n)
		}
	})
	trips.Agree(d, to, query.Query{Table: "trips"})
	live, err := Read(d, to, query.Query{Table: "live"})
	Must(d, err)
	var want Model
	for n := range d.written.Load() {
		// A row that was written during the backup may be in it.
		if row := numbered(n); n < before || slices.ContainsFunc(live, func(r pyro.Row) bool { return r.Time.Equal(row.Time) }) {
			want = append(want, row)
		}
	}
	want.Agree(d, to, query.Query{Table: "live"})
	Must(d, to.DropTable(d.Context(), "live"))
	d.written.Store(0)
}

func TestOneServerToThreeAndBack(t *testing.T) {
	for _, kind := range []string{"folder", "s3"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			d := &drill{T: t, place: t.TempDir(), env: []string{"PYRO_DIR=unused"}}
			if kind == "s3" {
				d.place, d.env = "s3://bucket/fleet", startSeaweed(t)
			}
			single := func() (*client.Client, string) {
				server := servertest.Start(t, "pyro", "--dir", t.TempDir(), "--listen", "127.0.0.1:0")
				store, err := client.Config{}.Dial(server.GRPC)
				Must(t, err)
				t.Cleanup(func() { Must(t, store.Close()) })
				return store, server.GRPC
			}
			first, address := single()
			for batch := range datasets.Taxi(1, drillTrips) {
				Must(t, first.Append(t.Context(), "trips", batch))
			}
			trips, err := Read(t, first, query.Query{Table: "trips"})
			Must(t, err)
			c := &servertest.Cluster{T: t, Program: "pyro", Flags: []string{"--shard-size", "2MiB"}}
			c.Grow(3)
			d.copyOver(first, c.Dial(), address, c.Members[1].Listen, trips)
			last, address := single()
			d.copyOver(c.Dial(), last, c.Members[2].Listen, address, trips)
		})
	}
}

func TestKeepingDataFromTheCommandLine(t *testing.T) {
	dir, place := t.TempDir(), filepath.Join(t.TempDir(), "new", "backups")
	pyro := func(status int, command string, words ...string) string {
		t.Helper()
		return runs(t, status, []string{"PYRO_DIR=" + dir}, strings.Fields(command), words...)
	}
	vans, err := filepath.Abs("../../examples/recipes/vans.csv")
	Must(t, err)
	pyro(0, "import vans "+vans)
	pyro(1, "restore "+place, "no backups here")
	id := pyro(0, "backup "+place, "1 table with 13 rows")
	pyro(0, "backup list "+place, id+",", ",vans,13,")
	pyro(1, "restore "+place, "nothing was restored", "--replace")
	pyro(0, "restore "+place+" --table vans --as copy --backup "+id, "13 rows")
	pyro(0, "import copy "+vans, "skipped")
	pyro(2, "backup prune "+place, "keep")

	file := filepath.Join(dir, "segments", "000001-000000000.seg")
	Must(t, os.Truncate(file, 50))
	pyro(1, "query vans", file, "from 2025-06-02T07:10:00Z", "in the box -74.009")
	pyro(0, "query copy --count", "13")
	server := servertest.Start(t, "pyro", "--dir", dir, "--listen", "127.0.0.1:0")
	pyro(0, "check --repair --from "+place, "No row is lost", "vans: ok")
	Must(t, os.Remove(file))
	pyro(0, "check vans --repair --set-aside", "Lost 13 rows")
	if log, _ := server.Stop(syscall.SIGTERM); !strings.Contains(log, "set aside") {
		t.Errorf("the log is:\n%s", log)
	}

	pyro(0, "delete copy --id van-1 --purge", "Deleted 7 rows")
	pyro(2, "table alter copy --retain 30d", "remove 6 rows", "--yes")
	pyro(0, "table alter copy --retain 30d --yes")
	pyro(0, "table show copy", "rows     0", "retain   30d")
	pyro(1, "import copy --again "+vans, "older than the table keeps")
}

// withVans returns a directory that has the table vans, and a way to run commands on it.
func withVans(t *testing.T) (dir string, pyro func(status int, command string, words ...string) string) {
	dir = t.TempDir()
	pyro = func(status int, command string, words ...string) string {
		t.Helper()
		return runs(t, status, []string{"PYRO_DIR=" + dir}, strings.Fields(command), words...)
	}
	vans, err := filepath.Abs("../../examples/recipes/vans.csv")
	Must(t, err)
	pyro(0, "import vans "+vans)
	return dir, pyro
}

func TestRestoreTakesTheNewestBackupThatHasWhatIsWanted(t *testing.T) {
	_, pyro := withVans(t)
	place := t.TempDir()
	pyro(0, "backup --table vans "+place)
	pyro(0, "restore --replace "+place, "No backup here is whole")
	whole := pyro(0, "backup "+place)
	chosen := pyro(0, "backup --table vans "+place)
	pyro(0, "backup list "+place, ",whole", ",true", ",false")
	pyro(0, "restore --replace "+place, whole)
	pyro(0, "restore --replace --table vans "+place, chosen)
	pyro(0, "restore --as copy "+place, `"copy" with 13 rows`)
	pyro(0, "backup "+place)
	pyro(2, "restore --as other "+place, "--as needs one --table")
}

func TestAFileIsSetAsideIfItsCopyIsDamagedToo(t *testing.T) {
	dir, pyro := withVans(t)
	place := t.TempDir()
	pyro(0, "backup "+place)
	copies, err := filepath.Glob(place + "/files/*")
	Must(t, err)
	for _, file := range append(copies, filepath.Join(dir, "segments", "000001-000000000.seg")) {
		Must(t, os.Truncate(file, 50))
	}
	pyro(1, "check --repair --from "+place, "no sound copy", "--set-aside")
	pyro(0, "check --repair --set-aside --from "+place, "Lost 13 rows")
}

func TestABackupNeedsAPlaceOfItsOwn(t *testing.T) {
	dir, pyro := withVans(t)
	pyro(2, "backup "+dir, "within the data directory")
	pyro(2, "backup "+filepath.Join(dir, "segments", "new"), "within the data directory")
	pyro(2, "backup S3:/x", "s3://BUCKET/PREFIX")
}

func TestARestoredDirectoryIsAsGuardedAsItsSource(t *testing.T) {
	_, pyro := withVans(t)
	for _, status := range []int{0, 1} {
		place, restored := t.TempDir(), t.TempDir()
		pyro(0, "backup "+place)
		runs(t, 0, nil, []string{"restore", place, "--dir", restored})
		server := servertest.Start(t, "pyro", "--dir", restored, "--listen", "127.0.0.1:0")
		runs(t, status, nil, []string{"table", "list", "--server", server.GRPC})
		open := servertest.Start(t, "pyro", "--dir", t.TempDir(), "--listen", "127.0.0.1:0")
		runs(t, status, nil, []string{"restore", place, "--server", open.GRPC})
		pyro(0, fmt.Sprint("token create --read * reader", status))
	}
}
