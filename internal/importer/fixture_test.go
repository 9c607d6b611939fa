package importer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// fixture is a store with a table "t" to import into.
type fixture struct {
	*testing.T
	dir   string
	store query.Store
	files int
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	f := &fixture{T: t, dir: dir, store: must(pyro.Open(filepath.Join(dir, "data")))}
	t.Cleanup(func() { must(0, f.store.Close()) })
	return f
}

func (f *fixture) file(content string) Input {
	f.files++
	path := filepath.Join(f.dir, fmt.Sprintf("%d.csv", f.files))
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return Input{Name: path}
}

func stream(content string) Input { return Input{Name: "stdin", Stream: strings.NewReader(content)} }

func (f *fixture) rejectsPath() string { return filepath.Join(f.dir, "rejects.csv") }

func (f *fixture) try(job Job, input Input) (report *Report, err error) {
	if job.Store == nil {
		job.Store = f.store
	}
	job.Table, job.Rejects, job.Finished = "t", f.rejectsPath(), func(r *Report) { report = r }
	err = job.Run(f.Context(), input)
	return report, err
}

func (f *fixture) load(job Job, input Input) *Report {
	f.Helper()
	report, err := f.try(job, input)
	if err != nil {
		f.Fatal(err)
	}
	return report
}

// refuse expects an import to fail with a message, and to store nothing.
func (f *fixture) refuse(job Job, input Input, message string) {
	f.Helper()
	before := f.count()
	if _, err := f.try(job, input); err == nil || !strings.Contains(err.Error(), message) {
		f.Fatalf("got %v, want %q", err, message)
	}
	f.wantCount(before)
}

func (f *fixture) count() int64 {
	if len(must(f.store.Tables(f.Context()))) == 0 {
		return 0
	}
	return must(f.store.Count(f.Context(), query.Query{Table: "t"}))
}

func (f *fixture) wantCount(want int64) {
	f.Helper()
	if got := f.count(); got != want {
		f.Fatalf("the table has %d rows, want %d", got, want)
	}
}

// rows returns the table as sorted lines of CSV, without the header.
func (f *fixture) rows(columns ...string) []string {
	var out bytes.Buffer
	must(formats.Write(&out, formats.CSV, time.UTC, f.store.Query(f.Context(), query.Query{Table: "t", Columns: columns})))
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")[1:]))
}

func (f *fixture) wantRows(want []string, columns ...string) {
	f.Helper()
	if got := f.rows(columns...); !slices.Equal(got, want) {
		f.Fatalf("got rows %q, want %q", got, want)
	}
}

// numbered returns a file whose rows all differ. Some 7,000 of them make a chunk.
func numbered(from, to int) string {
	file := []byte("time,lon,lat,n\n")
	for n := from; n < to; n++ {
		file = fmt.Appendf(file, "%s,%d.5,40.5,%d\n", time.Unix(1_700_000_000+int64(n), 0).UTC().Format(time.DateTime), n%80, n)
	}
	return string(file)
}
