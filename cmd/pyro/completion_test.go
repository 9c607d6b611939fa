package main

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/table"
)

// What a shell is told after the offers.
const (
	orFiles     = ":0"
	nothingElse = ":4"
	orFolders   = ":16"
)

// completes checks what Tab offers at the end of a line, and that it waits for no lock or connection.
func completes(t *testing.T, line, want string) {
	t.Helper()
	start := time.Now()
	out, err := exec.Command("pyro", append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...).Output()
	storetest.Must(t, err)
	if got := strings.Join(strings.Fields(string(out)), " "); got != want {
		t.Errorf("%q offers %q, want %q", line, got, want)
	}
	if took := time.Since(start); took >= lockPatience {
		t.Errorf("%q took %v", line, took)
	}
}

func TestCompletionOfValuesAndFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"query t --format ":           "table csv ndjson json geojson gpx parquet arrow arrows " + nothingElse,
		"query t --format g":          "geojson gpx " + nothingElse,
		"watch t --format=":           "table csv ndjson " + nothingElse,
		"table list --format ":        "table csv ndjson json " + nothingElse,
		"serve --log-level ":          "debug info warn error " + nothingElse,
		"import t --epoch ":           "s ms us ns " + nothingElse,
		"query t --by ":               nothingElse,
		"query t --from ":             nothingElse,
		"query t ":                    nothingElse,
		"version ":                    nothingElse,
		"table sh":                    "show " + nothingElse,
		"query t -o ":                 orFiles,
		"query t --within ":           orFiles,
		"query t --tls-ca ":           orFiles,
		"import t a.csv ":             orFiles,
		"backup --passphrase-file ":   orFiles,
		"query --dir ":                orFolders,
		"restore ":                    orFolders,
		"backup pr":                   "prune " + nothingElse,
		"backup /mnt/":                orFolders,
		"check --repair --from ":      orFolders,
		"query ":                      nothingElse,
		"token create reader --read=": nothingElse,
	} {
		completes(t, line, want)
	}
	if made, err := os.ReadDir("."); err != nil || len(made) > 0 {
		t.Errorf("completing made %v: %v", made, err)
	}
}

func TestCompletionOfTables(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	t.Setenv("PYRO_DIR", dir)
	store, err := pyro.Open(dir)
	storetest.Must(t, err)
	for _, name := range []string{"trams", "trips", "vans"} {
		storetest.Must(t, store.CreateTable(t.Context(), table.Schema{Name: name}))
	}
	completes(t, "query ", nothingElse) // while the directory is locked
	storetest.Must(t, store.Close())

	completes(t, "query ", "trams trips vans "+nothingElse)
	completes(t, "table drop tr", "trams trips "+nothingElse)
	completes(t, "check trips ", "trams vans "+nothingElse)
	completes(t, "backup to --table v", "vans "+nothingElse)
	completes(t, "token create reader --read trips,", "trips,trams trips,vans "+nothingElse)

	server := servertest.Start(t, "pyro", "--listen", "127.0.0.1:0", "--http", "off", "--pg", "off")
	completes(t, "watch v", "vans "+nothingElse)
	completes(t, "watch --server "+server.GRPC+" v", "vans "+nothingElse)

	silent, err := net.Listen("tcp", "127.0.0.1:0")
	storetest.Must(t, err)
	t.Setenv("PYRO_SERVER", silent.Addr().String())
	completes(t, "watch v", nothingElse)
	completes(t, "watch --dir "+dir+" v", "vans "+nothingElse)
	storetest.Must(t, silent.Close())
}
