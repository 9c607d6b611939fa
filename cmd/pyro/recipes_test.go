package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

// embeddedAndServed runs a test twice: with no server's address, and with that of a new one.
func embeddedAndServed(t *testing.T, test func(t *testing.T, address string)) {
	t.Run("embedded", func(t *testing.T) { test(t, "") })
	t.Run("served", func(t *testing.T) {
		test(t, servertest.Start(t, "pyro", "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "off").GRPC)
	})
}

// recipeStep is a command, whose further lines are indented, and then its output.
var recipeStep = regexp.MustCompile("(?m)^\\$ (.*\n(?: .*\n)*)((?:[^$`].*\n)*)")

func TestTheRecipesPrintWhatTheyShow(t *testing.T) {
	page, err := os.ReadFile("../../docs/recipes.md")
	Must(t, err)
	steps := recipeStep.FindAllStringSubmatch(string(page), -1)
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	embeddedAndServed(t, func(t *testing.T, address string) {
		dir := t.TempDir()
		for _, name := range []string{"vans.csv", "rides.csv", "zones.geojson"} {
			content, err := os.ReadFile("../../examples/recipes/" + name)
			Must(t, err)
			Must(t, os.WriteFile(dir+"/"+name, content, 0o600))
		}
		for _, step := range steps {
			var messages strings.Builder
			cmd := exec.CommandContext(t.Context(), "sh", "-c", step[1])
			cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH"), "PYRO_SERVER=" + address}, &messages
			if got, err := cmd.Output(); err != nil || string(got) != step[2] {
				t.Errorf("%sprints\n%s%s(%v), but the page shows\n%s", step[1], got, &messages, err, step[2])
			}
		}
	})
}
