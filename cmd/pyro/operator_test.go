//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

func TestTheOperatorsGuidePrintsWhatItShows(t *testing.T) {
	needPrograms(t, "sh", "awk", "cat", "cmp", "cut", "grep", "od", "seq", "sleep", "sort", "tail", "touch", "tr", "wc")
	followInOneShell(t, withFreePorts(t, "../../docs/guides/operator.md"), t.TempDir())
}

func needPrograms(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("%s is not on the path", program)
		}
	}
}

// withFreePorts reads a page, and puts a free address in place of each loopback one.
func withFreePorts(t *testing.T, path string) string {
	t.Helper()
	free := map[string]string{}
	return regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllStringFunc(textOf(t, path), func(address string) string {
		if free[address] == "" {
			free[address] = servertest.FreeAddress()
		}
		return free[address]
	})
}

// followInOneShell runs a page's commands in a folder, up to the first that fails, and compares their output.
// Unlike with followSteps, variables and background jobs last from one command to the next.
func followInOneShell(t *testing.T, page, dir string) {
	t.Helper()
	steps, outputs := recipeStep.FindAllStringSubmatch(page, -1), t.TempDir()
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	var script strings.Builder
	for i, step := range steps {
		fmt.Fprintf(&script, "{ %s} > \"$OUTPUTS/%d.out\" 2> \"$OUTPUTS/%[2]d.err\" || exit\n: > \"$OUTPUTS/%[2]d.done\"\n", step[1], i)
	}
	ended := runAndEndAll(t, dir, script.String(), "OUTPUTS="+outputs)
	for i, step := range steps {
		file := filepath.Join(outputs, fmt.Sprint(i))
		got, _ := os.ReadFile(file + ".out") // a step that never began has none
		if _, unfinished := os.Stat(file + ".done"); unfinished != nil || string(got) != step[2] {
			messages, _ := os.ReadFile(file + ".err")
			showLogs(t, dir)
			t.Fatalf("%sprints\n%s%s(the shell: %v), but the page shows\n%s", step[1], got, messages, ended, step[2])
		}
	}
}

// runAndEndAll runs a script in a process group of its own, and returns once nothing that it started is left.
func runAndEndAll(t *testing.T, dir, script string, env ...string) error {
	t.Helper()
	// The guard ends the group when the leash closes, which also happens if the test's own process dies.
	const guard = "( (read -r line <&3; kill -s KILL -- -$$) > /dev/null 2>&1 & )\n"
	leashEnd, leash, err := os.Pipe()
	Must(t, err)
	// Every process inherits one end of this pipe, so the other is read to its end once they are all gone.
	alive, aliveEnd, err := os.Pipe()
	Must(t, err)

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", guard+script)
	cmd.Dir, cmd.Env = dir, append(env, "PATH="+os.Getenv("PATH"))
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{leashEnd, aliveEnd}, &syscall.SysProcAttr{Setpgid: true}
	messages, err := os.Create(filepath.Join(dir, "shell.log"))
	Must(t, err)
	cmd.Stderr = messages
	ended := cmd.Run()

	for _, file := range []*os.File{leash, leashEnd, aliveEnd, messages} {
		Must(t, file.Close())
	}
	_, err = io.Copy(io.Discard, alive)
	Must(t, err)
	Must(t, alive.Close())
	return ended
}

// showLogs adds the end of each log in a folder to the test's output.
func showLogs(t *testing.T, dir string) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.log"))
	Must(t, err)
	for _, path := range paths {
		log, err := os.ReadFile(path)
		Must(t, err)
		t.Logf("%s:\n%s", filepath.Base(path), log[max(0, len(log)-3000):])
	}
}
