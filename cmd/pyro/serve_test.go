package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/table"
)

// runs runs the program, and fails the test unless it ends with this status and prints these words.
func runs(t *testing.T, status int, env []string, args []string, words ...string) (stdout string) {
	t.Helper()
	var out, messages strings.Builder
	cmd := exec.Command("pyro", args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = t.TempDir(), env, &out, &messages
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != status {
		t.Fatalf("pyro %q ended with %v, want status %d:\n%s", args, err, status, &messages)
	}
	for _, word := range words {
		if !strings.Contains(out.String()+messages.String(), word) {
			t.Fatalf("pyro %q does not say %q:\n%s%s", args, word, &out, &messages)
		}
	}
	return strings.TrimSpace(out.String())
}

func TestCommandsWorkThroughAServer(t *testing.T) {
	// The path is too long for a socket's.
	dir, file := filepath.Join(t.TempDir(), strings.Repeat("d", 100)), filepath.Join(t.TempDir(), "in.csv")
	Must(t, os.WriteFile(file, []byte("id,time,lon,lat\nv,2025-01-01,1,2\nw,2025-01-02,3,4\n"), 0o600))
	local, words := []string{"PYRO_DIR=" + dir}, strings.Fields
	runs(t, 2, local, words("serve --listen 0.0.0.0:0"), "needs a token", "pyro token create")
	runs(t, 2, append(local, "PYRO_SLOW_QUERY=soon"), words("serve"), "PYRO_SLOW_QUERY")
	runs(t, 1, local, words("queries"), "no server is running")
	reader := runs(t, 0, local, words("token create board --read t"))

	t.Setenv("PYRO_TLS", "true")
	server := servertest.Start(t, "pyro", "--dir", dir, "--listen", "127.0.0.1:0", "--slow-query", "1ns")
	runs(t, 1, local, words("serve --listen 127.0.0.1:0"), "another server is running")
	runs(t, 0, local, words("import t "+file), "Stored 2 rows")
	runs(t, 0, local, words("import t "+file), "kipped")
	writer := runs(t, 0, local, words("token create gateway --write t,u"))

	plain := []string{"PYRO_SERVER=" + server.GRPC}
	remote := append(slices.Clip(plain), "PYRO_TLS_CA="+filepath.Join(dir, "tls/ca.pem"))
	as := func(token string) []string { return append(slices.Clip(remote), "PYRO_TOKEN="+token) }
	runs(t, 1, plain, words("table list"), "cannot reach a Pyro server (if it uses TLS", "PYRO_TLS_CA")
	runs(t, 1, remote, words("table list"), "needs a token", "PYRO_TOKEN")
	runs(t, 0, as(reader), words("query t --bbox 0,0,2,3 --explain"), "2025-01-01T00:00:00Z,1,2,v", "rows returned")
	runs(t, 0, as(reader), words("query t --latest --where id<>'somebody' --by id"), "w,1")
	runs(t, 1, as(reader), words("delete t --where true"), `"board" lacks the write right`)
	runs(t, 1, as(reader), words("delete t --id v"), `"board" lacks the write right`)
	place := t.TempDir()
	runs(t, 1, as(reader), words("backup "+place), "lacks the admin right")
	runs(t, 1, nil, words("backup list "+place), "no backups here")
	runs(t, 0, as(writer), words("delete t --id v"), "Deleted 1 row")
	runs(t, 0, as(writer), words("import u --tz Asia/Tokyo "+file), "Stored 2 rows")
	runs(t, 1, as(writer), words("token list"), "lacks the admin right")
	runs(t, 0, remote, words("check --dir "+dir))
	runs(t, 2, nil, words("check --dir x --server y"), "not both")

	runs(t, 0, local, words("token revoke board"))
	runs(t, 1, as(reader), words("query t --count"), "revoked")
	runs(t, 0, local, words("token list"), "board,t,", "Z,true", `gateway,"","t,u"`)
	runs(t, 0, local, words("queries"), "id,table,what")
	runs(t, 1, local, words("queries kill 999"), "no query 999")

	log, err := server.Stop(syscall.SIGTERM)
	if err != nil || !strings.Contains(log, `"stopped"`) || !strings.Contains(log, `"slow query"`) || !strings.Contains(log, "rows latest where id") || strings.Contains(log, "somebody") {
		t.Errorf("the server ended with %v:\n%s", err, log)
	}
	runs(t, 0, local, words("query t --count"), "1")
	Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		Must(t, err)
		info, err := entry.Info()
		Must(t, err)
		if content, _ := os.ReadFile(path); strings.Contains(string(content)+log, reader) || strings.Contains(string(content)+log, writer) {
			t.Errorf("%s or the log holds a secret", path)
		}
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return nil
	}))
}

func TestFiftyKillsLoseAndDoubleNothing(t *testing.T) {
	const kills, writers = 50, 8
	dir := t.TempDir()
	// A small budget makes flushes and merges frequent.
	start := func(address string) *servertest.Process {
		return servertest.Start(t, "pyro", "--dir", dir, "--listen", address, "--http", "off", "--pg", "off", "--memory", "32MiB")
	}
	server := start("127.0.0.1:0")
	store, err := client.Dial(server.GRPC)
	Must(t, err)
	defer func() { Must(t, store.Close()) }()

	var all sync.WaitGroup
	var acknowledged [writers]int64
	var writes atomic.Int64
	writing, stop := context.WithCancel(t.Context())
	for w := range writers {
		all.Go(func() {
			for writing.Err() == nil {
				// The writers' batches range from one row to a whole segment. Each row's time is its number.
				rows := make([]pyro.Row, []int{1, 1, 1, 2, 10, 50, 300, 12_000}[w])
				for i := range rows {
					rows[i] = pyro.Row{ID: fmt.Sprint(w), Time: time.UnixMicro(acknowledged[w] + int64(i)), Lon: float64(i % 90), Attrs: map[string]any{"a": i, "b": i}}
				}
				batch, err := pyro.NewBatch(rows...)
				if err = errors.Join(err, store.Append(t.Context(), "t", batch)); err != nil {
					t.Errorf("writer %d: %v", w, err)
					stop()
					return
				}
				acknowledged[w] += int64(len(rows))
				writes.Add(1)
			}
		})
	}
	for range kills {
		for target := writes.Load() + 1 + rand.Int64N(150); writes.Load() < target && writing.Err() == nil; {
			time.Sleep(200 * time.Microsecond)
		}
		if _, err := server.Stop(syscall.SIGKILL); err == nil {
			t.Fatal("the server was not killed")
		}
		server = start(server.GRPC)
	}
	stop()
	all.Wait()

	for w, want := range acknowledged {
		got, err := table.Collect(store.Query(t.Context(), pyro.Query{Table: "t", ID: fmt.Sprint(w), Columns: []string{"time"}}))
		Must(t, err)
		times := slices.Sorted(slices.Values(got.Columns[0].Ints))
		if n := int64(len(times)); n != want || n == 0 || times[n-1] != want-1 || len(slices.Compact(times)) != int(want) {
			t.Errorf("writer %d has %d rows, and %d were acknowledged", w, n, want)
		}
	}
	Must(t, store.Check(t.Context(), "t"))
	_, err = pyro.Open(dir)
	Refused(t, err, fault.Locked)
}

func TestImportsOfOneFileAtOnceDoubleNothing(t *testing.T) {
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "in.csv")
	var text strings.Builder
	text.WriteString("time,lon,lat\n")
	for i := range 400_000 {
		fmt.Fprintf(&text, "%d,1,2\n", 1_700_000_000+i)
	}
	Must(t, os.WriteFile(file, []byte(text.String()), 0o600))
	servertest.Start(t, "pyro", "--dir", dir, "--listen", "127.0.0.1:0")
	var all sync.WaitGroup
	// Their budgets make them cut the file at different rows.
	for _, memory := range []string{"32MiB", "50MiB", "1GiB"} {
		all.Go(func() {
			output, err := exec.Command("pyro", "import", "t", file, "--dir", dir, "--memory", memory).CombinedOutput()
			if err != nil && !strings.Contains(string(output), "another import") && !strings.Contains(string(output), "already holds") {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	all.Wait()
	if count := runs(t, 0, nil, []string{"query", "t", "--count", "--dir", dir}); count != "400000" {
		t.Errorf("the table has %s rows", count)
	}
}
