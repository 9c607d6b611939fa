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
	embeddedAndServed(t, func(t *testing.T, address string) { followSteps(t, string(page), address) })
}

// followSteps runs a page's commands in a folder with the recipes' files.
func followSteps(t *testing.T, page, address string) {
	steps, dir := recipeStep.FindAllStringSubmatch(page, -1), t.TempDir()
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	Must(t, os.CopyFS(dir, os.DirFS("../../examples/recipes")))
	for _, step := range steps {
		var messages strings.Builder
		cmd := exec.CommandContext(t.Context(), "sh", "-c", step[1])
		cmd.Dir, cmd.Env, cmd.Stderr = dir, []string{"PATH=" + os.Getenv("PATH"), "PYRO_SERVER=" + address}, &messages
		if got, err := cmd.Output(); err != nil || string(got) != step[2] {
			t.Errorf("%sprints\n%s%s(%v), but the page shows\n%s", step[1], got, &messages, err, step[2])
		}
	}
}
