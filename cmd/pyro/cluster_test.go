package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

func TestClusterCommandsWithoutACluster(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	local, words := []string{"PYRO_DIR=" + dir}, strings.Fields
	runs(t, 2, local, words("cluster wait"), "--servers")
	runs(t, 2, local, words("cluster status --shards --tables"), "cannot be combined")
	runs(t, 2, local, words("cluster dev --port 70000"), "--port")
	runs(t, 1, local, words("cluster status"), "no server is running")
	runs(t, 1, local, words("cluster wait --servers 3 --timeout 300ms"), "Waiting: ", "still waiting after 300ms")
	servertest.Start(t, "pyro", "--dir", dir, "--listen", "127.0.0.1:0")
	runs(t, 1, local, words("cluster wait --servers 3"), "cluster")
}

func TestTheSecretWaitsForItsServer(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	var secret strings.Builder
	cmd := exec.CommandContext(t.Context(), "pyro", "cluster", "secret", "--dir", dir)
	cmd.Stdout = &secret
	messages, err := cmd.StderrPipe()
	Must(t, err)
	Must(t, cmd.Start())
	_, err = messages.Read(make([]byte, 1)) // it says that it waits
	Must(t, err)
	servertest.Start(t, "pyro", "--dir", dir, "--listen", "127.0.0.1:"+freeDevPort(), "--init")
	if Must(t, cmd.Wait()); secret.Len() == 0 {
		t.Error("no secret was printed")
	}
}

// freeDevPort returns a port for "cluster dev" below those that the system hands out.
func freeDevPort() string {
	for {
		if port := 20_000 + rand.N(10_000); checkDevPorts(planDevServers("", port, nil)) == nil {
			return strconv.Itoa(port)
		}
	}
}

// startDev returns once the cluster is ready, with its servers' process ids.
func startDev(t *testing.T, dir, port string) (addresses string, pids []int, stop func() error) {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	Must(t, err)
	defer func() { Must(t, log.Close()) }()
	cmd := exec.Command("pyro", "cluster", "dev", "--dir", dir, "--port", port)
	cmd.Stderr = log
	out, err := cmd.StdoutPipe()
	Must(t, err)
	Must(t, cmd.Start())
	stop = func() error {
		_ = cmd.Process.Signal(syscall.SIGINT) // it may have ended already
		return cmd.Wait()
	}
	t.Cleanup(func() { _ = stop() })
	addresses, readErr := bufio.NewReader(out).ReadString('\n')
	messages, err := os.ReadFile(log.Name())
	if Must(t, err); readErr != nil {
		t.Fatalf("the cluster did not start:\n%s", messages)
	}
	for _, match := range regexp.MustCompile(`process (\d+)`).FindAllSubmatch(messages, -1) {
		pid, err := strconv.Atoi(string(match[1]))
		Must(t, err)
		pids = append(pids, pid)
	}
	return strings.TrimSpace(addresses), pids, stop
}

func TestADevClusterOutlivesAServerAndRestarts(t *testing.T) {
	dir, port, file := t.TempDir(), freeDevPort(), filepath.Join(t.TempDir(), "in.csv")
	Must(t, os.WriteFile(file, []byte("id,time,lon,lat\nv,2025-01-01,1,2\nw,2025-01-02,3,4\n"), 0o600))
	addresses, pids, stop := startDev(t, dir, port)
	env, words := []string{"PYRO_SERVER=" + addresses}, strings.Fields
	runs(t, 1, nil, words(fmt.Sprintf("cluster dev --dir %s --port %s", dir, port)), "give --port")
	runs(t, 0, env, words("import t "+file), "Stored 2 rows")
	runs(t, 0, env, words("cluster wait --servers 3"), "could lose any one")
	runs(t, 0, env, words("cluster status --format table"), "voter", "regions")
	runs(t, 0, env, words("cluster status --shards"), "t,t@0,")
	runs(t, 0, env, words("table create cut --shards 2 --split-sample "+file), "begins there")
	runs(t, 0, env, words("import cut "+file), "Stored 2 rows")
	if shards := runs(t, 0, env, words("cluster status --shards")); len(regexp.MustCompile(`cut@\w+,.*,1,\d+\n`).FindAllString(shards, -1)) != 2 {
		t.Errorf("the sample's two rows are not in a shard each:\n%s", shards)
	}
	runs(t, 0, env, words("cluster split t --split-at -73.9,40.7"), "begins there")
	runs(t, 2, env, words("cluster split t --split-at 40"), "LON,LAT")
	runs(t, 2, env, words("cluster split t --split-at 200,0"), "LON,LAT")
	runs(t, 0, env, words("cluster move t@0 3"), "is to lead")
	runs(t, 1, env, words("cluster move t@1 3"), "no shard t@1")
	runs(t, 0, env, words("cluster move t@0 --free"))
	runs(t, 0, env, words("cluster regions --format geojson"), "MultiPolygon", `"region":"t@0"`, `"load"`)
	runs(t, 1, env, words("cluster drain 1"), "let another join")
	runs(t, 1, env, words("cluster remove 1"), "drain")
	if runs(t, 0, env, words("cluster secret")) == "" {
		t.Error("there is no secret")
	}

	first, err := os.FindProcess(pids[0])
	Must(t, err)
	Must(t, first.Kill())
	runs(t, 0, env, words("query t --id w"), "2025-01-02")
	runs(t, 0, env, words("query t --id w --any-replica"), "2025-01-02")
	runs(t, 0, env, words("cluster status"), "down", "At risk")
	runs(t, 1, env, words("cluster wait --servers 3 --timeout 300ms"), "still waiting")
	Must(t, stop())

	startDev(t, dir, port)
	runs(t, 0, env, words("query t --id v"), "2025-01-01")
}
