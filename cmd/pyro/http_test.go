package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

func TestGDALReadsTheTiles(t *testing.T) {
	if _, err := exec.LookPath("ogrinfo"); err != nil {
		t.Skip("ogrinfo is not installed")
	}
	dir := t.TempDir()
	server := servertest.Start(t, "pyro", "--dir", dir, "--listen", "127.0.0.1:0")
	runs(t, 0, []string{"PYRO_DIR=" + dir}, strings.Fields("demo"))
	read := func(name, parameters, statement string) string {
		file := filepath.Join(t.TempDir(), strings.ReplaceAll(name, "/", "-")+".pbf")
		outputOf(t, nil, "curl", "-sf", "-o", file, fmt.Sprintf("%s/v1/tables/demo/tiles/%s.mvt?%s", server.HTTP, name, parameters))
		return outputOf(t, nil, "ogrinfo", "-ro", "-sql", statement, file)
	}
	if got := read("6/18/24", "", `select sum("count") from density`); !strings.Contains(got, "= 1000000\n") {
		t.Errorf("the cells do not add up to the table:\n%s", got)
	}
	// Times Square is at -8236035, 4976711 in Web Mercator.
	got := read("18/77197/98517", "to=2012-12-29", "select * from points limit 1")
	if !regexp.MustCompile(`(?s)time \(String\) = 2012-12-28T.*lon \(Real\) = -73\.98.*id \(String\).*POINT \(-823(59|6[01])\d\d\.?\d* 497(6[678])\d\d`).MatchString(got) {
		t.Errorf("GDAL reads:\n%s", got)
	}
}

func TestAWatchOutlivesItsServer(t *testing.T) {
	dir, address := t.TempDir(), servertest.FreeAddress()
	server := servertest.Start(t, "pyro", "--dir", dir, "--listen", address)
	env, steps := []string{"PYRO_SERVER=" + address}, 0
	move := func(lon float64) {
		steps++
		file := filepath.Join(t.TempDir(), "van.csv")
		Must(t, os.WriteFile(file, fmt.Appendf(nil, "id,time,lon,lat\nvan,2025-01-01 00:0%d,%v,0.5\n", steps, lon), 0o600))
		runs(t, 0, env, strings.Fields("import vans "+file))
	}
	watch := func(flags string) (*exec.Cmd, func(start string) string) {
		cmd := exec.CommandContext(t.Context(), "pyro", strings.Fields("watch vans --bbox 0,0,1,1"+flags)...)
		cmd.Env = env
		out, err := cmd.StdoutPipe()
		Must(t, err)
		Must(t, cmd.Start())
		lines := bufio.NewScanner(out)
		return cmd, func(start string) string {
			if lines.Scan(); !strings.HasPrefix(lines.Text(), start) {
				t.Fatalf("the watch prints %q, want %q", lines.Text(), start)
			}
			return strings.TrimPrefix(lines.Text(), start)
		}
	}
	move(2)
	cmd, next := watch("")
	next("event,id,zone,time,lon,lat,cursor")
	move(0.5)
	cursor := next("enter,van,area,2025-01-01T00:02:00Z,0.5,0.5,")
	_, _ = server.Stop(syscall.SIGKILL)
	servertest.Start(t, "pyro", "--dir", dir, "--listen", address)
	move(3)
	next("exit,van,area,2025-01-01T00:03:00Z,3,0.5,")
	Must(t, cmd.Process.Signal(os.Interrupt))
	Must(t, cmd.Wait())

	cmd, next = watch(" --format ndjson --resume " + cursor)
	next(`{"event":"exit","id":"van"`)
	Must(t, cmd.Process.Signal(os.Interrupt))
	Must(t, cmd.Wait())
	runs(t, 2, env, strings.Fields("watch vans --bbox 0,0,2,2 --resume "+cursor), "another selection")
	runs(t, 2, env, strings.Fields("watch vans"), "--rows")
}
