//go:build unix

package main

import (
	"encoding/json/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/pyro/pyro/internal/storetest"
)

func TestTheDriversExampleMovesToAClusterByOneLine(t *testing.T) {
	needPrograms(t, "go", "sh")
	page, dir := withFreePorts(t, "../../docs/guides/drivers.md"), t.TempDir()
	path, err := filepath.Abs("../../examples/drivers/main.go")
	Must(t, err)
	source := textOf(t, path)

	for _, excerpt := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
		if !strings.Contains(strings.ReplaceAll(source, "\t", ""), strings.ReplaceAll(excerpt[1], "\t", "")) {
			t.Errorf("the example lacks what the page quotes:\n%s", excerpt[1])
		}
	}
	shown := map[string]string{}
	for _, step := range recipeStep.FindAllStringSubmatch(page, -1) {
		shown[strings.TrimSpace(step[1])] = step[2]
	}
	if shown["./embedded"] == "" || shown["./embedded"] != shown["./clustered"] {
		t.Error("the page does not show one output for both programs")
	}
	change := regexp.MustCompile("```diff\n-(.*\n)\\+(.*\n)```").FindStringSubmatch(page)
	if change == nil || strings.Count(source, change[1]) != 1 {
		t.Fatal("the page does not change one line of the example")
	}

	buildAs(t, filepath.Join(dir, "embedded"), path, source)
	buildAs(t, filepath.Join(dir, "clustered"), path, strings.Replace(source, change[1], change[2], 1))
	followInOneShell(t, page, dir)
}

// buildAs builds a program of one file, as if that file held this source.
func buildAs(t *testing.T, program, path, source string) {
	t.Helper()
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {path: program + ".go"}})
	Must(t, err)
	Must(t, os.WriteFile(program+".go", []byte(source), 0o600))
	Must(t, os.WriteFile(program+".json", overlay, 0o600))
	cmd := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-overlay", program+".json", "-o", program, path)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
}
