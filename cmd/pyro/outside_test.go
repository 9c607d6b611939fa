package main

import (
	"encoding/json/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

// outputOf runs a client that is no part of Pyro, and returns its standard output.
func outputOf(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	var messages strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &messages
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q ended with %v:\n%s%s", program, args, err, out, &messages)
	}
	return string(out)
}

func TestTheDocumentedGrpcurlCommandsWork(t *testing.T) {
	if _, err := exec.LookPath("grpcurl"); err != nil {
		t.Skip("grpcurl is not installed")
	}
	page, err := os.ReadFile("../../docs/protocol.md")
	Must(t, err)
	server := servertest.Start(t, "pyro", "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "off")

	const documented = "127.0.0.1:7654"
	wanted := []string{
		`{}`,
		`{"rows":[{"attrs":{"speed":{"float":31.5}},"id":"van-1","lat":52.52,"lon":13.405,"time":"2025-06-02T08:00:00Z"}]}`,
		`{"rows":[{"attrs":{"hour":{"int":"10"},"top":{"float":31.5}}}]}`,
		`{"rows":[{"attrs":{"meters":{"float":338}},"id":"van-1"}]}`,
		`{"count":"1"}`,
		`{"rows":[{"attrs":{"entered":{"timestamp":"2025-06-02T08:00:00Z"},"zone":{"text":"depot"}},"id":"van-1"}]}`,
		`{"slices":[{"from":"2025-06-01T00:00:00Z"}]}`,
	}
	var outputs []string
	for line := range strings.Lines(string(page)) {
		if !strings.HasPrefix(line, "grpcurl ") {
			continue
		}
		if !strings.Contains(line, documented) {
			t.Fatalf("the command does not use %s: %s", documented, line)
		}
		outputs = append(outputs, outputOf(t, nil, "sh", "-c", strings.ReplaceAll(line, documented, server.GRPC)))
	}
	if len(outputs) != len(wanted)+1 {
		t.Fatalf("the page has %d commands, want %d and a description", len(outputs), len(wanted))
	}

	for _, call := range []string{"rpc Write", "rpc Query", "rpc Session"} {
		if !strings.Contains(outputs[2], call) {
			t.Errorf("the description lacks %q:\n%s", call, outputs[2])
		}
	}
	for i, output := range slices.Delete(outputs, 2, 3) {
		var result any
		Must(t, json.Unmarshal([]byte(output), &result))
		if got, err := json.Marshal(result, json.Deterministic(true)); string(got) != wanted[i] {
			t.Errorf("got %s (%v), want %s", got, err, wanted[i])
		}
	}
}

func TestTheNodeExampleWorksWithTLSAndAToken(t *testing.T) {
	const example = "../../examples/node"
	if _, err := exec.LookPath("node"); err != nil {
		t.Skip("node is not installed")
	}
	if _, err := os.Stat(filepath.Join(example, "node_modules")); err != nil {
		t.Skip("the example's packages are not installed; run npm ci in examples/node")
	}
	// Opening the program makes the test cache notice a change to it.
	program := filepath.Join(example, "main.js")
	_, err := os.ReadFile(program)
	Must(t, err)

	dir := t.TempDir()
	token := runs(t, 0, []string{"PYRO_DIR=" + dir}, strings.Fields("token create example --write node_vans"))
	server := servertest.Start(t, "pyro", "--dir", dir, "--listen", "127.0.0.1:0", "--http", "off", "--tls")
	env := []string{"PYRO_SERVER=" + server.GRPC, "PYRO_TOKEN=" + token, "PYRO_TLS_CA=" + filepath.Join(dir, "tls/ca.pem")}

	got := slices.Sorted(strings.Lines(outputOf(t, env, "node", program)))
	want := []string{
		"batch: van-1 2025-06-02T08:00:00.000Z 31.5\n",
		"batch: van-2 2025-06-02T08:01:00.000Z 12\n",
		"batch: vélo-3 2025-06-02T08:02:00.000Z null\n",
		"row: van-1 2025-06-02T08:00:00.000Z 13.405 52.52 31.5\n",
		"row: van-2 2025-06-02T08:01:00.000Z 13.401 52.521 12\n",
		"session: 3 rows\n",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
