package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

const (
	checkout    = "../.."
	recipeFiles = checkout + "/examples/recipes"
	// stepPatience only ends a command that hangs.
	stepPatience = 5 * time.Minute
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	// strayBlock is one that fencedBlock would miss.
	strayBlock = regexp.MustCompile("(?m)^[ \t>]*(```|~~~).*|^( {4,}|\t)(\\$|pyro|curl|go) .*")
	// recipeStep is a command, whose further lines are indented, and then its output.
	recipeStep = regexp.MustCompile("(?m)^\\$ (.*\n(?: .*\n)*)((?:[^$`].*\n)*)")
	// plainStep is a command in a block without prompts.
	plainStep = regexp.MustCompile(`(?m)^([^#\n].*\n(?: .*\n)*)`)
	// programOf finds the word after any variables.
	programOf = regexp.MustCompile(`^(?:\w+=(?:\$\(.*?\)|\S)* )*(\S*)`)
)

// step is a command of a page. Only one that has a prompt shows its output.
type step struct {
	command, output string
	prompt          bool
}

func TestTheCommandsInTheDocsRun(t *testing.T) {
	pages, err := filepath.Glob(checkout + "/docs/*.md")
	Must(t, err)
	for _, page := range append(pages, checkout+"/README.md") {
		name := filepath.Base(page)
		t.Run(name, func(t *testing.T) {
			if reason := notRun[name]; reason != "" {
				t.Skip(reason)
			}
			steps, setup := stepsOf(t, textOf(t, page)), pageSetups[name]
			if len(steps) == 0 {
				return
			}
			// Ports are chosen before any page runs, since a process that starts meanwhile would hold one for a moment.
			site := newSite(setup.replace)
			t.Parallel()
			r := newReader(t, recipeFiles, "PYRO_LISTEN="+site.listen)
			Must(t, os.WriteFile(filepath.Join(r.dir, "archive.zip"), zipped(t, "rides.csv"), 0o600))
			for _, s := range steps {
				for start, needs := range setup.before {
					if strings.HasPrefix(s.command, start) {
						for line := range strings.Lines(needs) {
							r.follow(t, step{command: site.Replace(strings.TrimSpace(line))})
						}
					}
				}
				if !t.Run(fmt.Sprintf("%.40s", strings.TrimSpace(s.command)), func(t *testing.T) { r.follow(t, site.admit(t, s)) }) {
					return // the later steps build on this one
				}
			}
		})
	}
}

func TestTheRecipesPrintTheSameThroughAServer(t *testing.T) {
	followSteps(t, textOf(t, checkout+"/docs/recipes.md"), recipeFiles, newServer(t))
}

func newServer(t *testing.T) string {
	return servertest.Start(t, "pyro", "--dir", t.TempDir(), "--listen", "127.0.0.1:0", "--http", "off").GRPC
}

// embeddedAndServed runs a test twice: with no server's address, and with that of a new one.
func embeddedAndServed(t *testing.T, test func(t *testing.T, address string)) {
	t.Run("embedded", func(t *testing.T) { test(t, "") })
	t.Run("served", func(t *testing.T) { test(t, newServer(t)) })
}

// followSteps runs a page's commands that have a prompt, as they are, in a copy of the folder inputs.
func followSteps(t *testing.T, page, inputs, address string) {
	steps, r := recipeStep.FindAllStringSubmatch(page, -1), newReader(t, inputs, "PYRO_SERVER="+address)
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	for _, s := range steps {
		r.follow(t, step{command: s[1], output: s[2], prompt: true})
	}
}

func textOf(t *testing.T, file string) string {
	text, err := os.ReadFile(file)
	Must(t, err)
	return string(text)
}

// stepsOf returns the commands of every block that is not marked as something else.
func stepsOf(t *testing.T, page string) (steps []step) {
	if stray := strayBlock.FindString(fencedBlock.ReplaceAllString(page, "")); stray != "" {
		t.Fatalf("%q would not be run: fence each block with ``` at the start of a line", stray)
	}
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		language, text := block[1], block[2]
		if strings.HasPrefix(text, "$ ") {
			if rest := recipeStep.ReplaceAllString(text, ""); rest != "" {
				t.Fatalf("%q is neither a command nor its output", rest)
			}
			for _, s := range recipeStep.FindAllStringSubmatch(text, -1) {
				steps = append(steps, step{command: s[1], output: s[2], prompt: true})
			}
		} else if !slices.Contains(notShell, language) {
			for _, command := range plainStep.FindAllString(text, -1) {
				steps = append(steps, step{command: command})
			}
		}
	}
	return steps
}

// reader follows a page in a folder of its own. What it leaves running ends with the page's test.
type reader struct {
	page *testing.T
	dir  string
	env  []string
}

func newReader(t *testing.T, inputs, setting string) *reader {
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(inputs)))
	return &reader{t, dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + t.TempDir(), setting}}
}

func (r *reader) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(r.page.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = r.dir, r.env, stepPatience
	return cmd
}

func (r *reader) follow(t *testing.T, s step) {
	if s.prompt {
		if got := runToEnd(t, r.command("sh", "-c", s.command)); got != s.output {
			t.Errorf("%sprints\n%sbut the page shows\n%s", s.command, got, s.output)
		}
		return
	}
	if rest, ok := strings.CutPrefix(s.command, "curl "); ok {
		s.command = "curl --fail-with-body " + rest
	}
	for start, ready := range longRunning {
		if regexp.MustCompile(start).MatchString(s.command) {
			r.start(t, s.command, ready)
			return
		}
	}
	if strings.HasPrefix(s.command, "export ") {
		r.env = strings.Split(strings.TrimSuffix(runToEnd(t, r.command("sh", "-c", s.command+"\nenv -0")), "\x00"), "\x00")
		return
	}
	got := runToEnd(t, r.command("bash", "-e", "-o", "pipefail", "-c", s.command))
	if strings.HasPrefix(s.command, "pyro query airport ") && !strings.Contains(got, `"Point"`) { // the README's last step, which builds on the others
		t.Errorf("%sprints no point:\n%s", s.command, got)
	}
}

func runToEnd(t *testing.T, cmd *exec.Cmd) string {
	var out, messages strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &messages
	Must(t, cmd.Start())
	defer time.AfterFunc(stepPatience, func() { _ = cmd.Cancel() }).Stop()
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s\nended with %v:\n%.2000s%s", strings.TrimSpace(cmd.Args[len(cmd.Args)-1]), err, &out, &messages)
	}
	return out.String()
}

// start leaves a command running, once it has printed that it is ready.
func (r *reader) start(t *testing.T, command, ready string) {
	cmd := r.command("sh", "-c", "exec env "+command+"\n")
	if strings.Contains(command, "cluster dev") { // a kill would leave its servers behind
		cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	}
	out, err := cmd.StdoutPipe()
	Must(t, err)
	cmd.Stderr = cmd.Stdout
	Must(t, cmd.Start())
	defer time.AfterFunc(stepPatience, func() { _ = cmd.Cancel() }).Stop()
	r.page.Cleanup(func() { _ = cmd.Wait() })
	var said strings.Builder
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if fmt.Fprintln(&said, lines.Text()); strings.Contains(lines.Text(), ready) {
			go func() { _, _ = io.Copy(io.Discard, out) }()
			return
		}
	}
	t.Fatalf("%s\nended before it said %q:\n%s", strings.TrimSpace(command), ready, &said)
}
