package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"pyro": main}) }

// TestScripts runs the transcripts in testdata against the real program.
func TestScripts(t *testing.T) { runScripts(t, "testdata", "") }

func TestQuestions(t *testing.T) {
	embeddedAndServed(t, func(t *testing.T, address string) { runScripts(t, "testdata/questions", address) })
}

func runScripts(t *testing.T, dir, server string) {
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Setenv("PYRO_SERVER", server)
			return nil
		},
		RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"status": scriptStatus, "rows": scriptRows, "trips": scriptTrips,
			"signal": scriptSignal, "held": scriptHeld, "damage": scriptDamage,
		},
	})
}

// status CODE ARG... runs pyro and checks its exit status.
func scriptStatus(ts *testscript.TestScript, _ bool, args []string) {
	checkStatus(ts, ts.Exec("pyro", args[1:]...), args[0])
}

func checkStatus(ts *testscript.TestScript, err error, want string) {
	got := 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != want {
		ts.Fatalf("the exit status is %d, want %s", got, want)
	}
}

// rows LINE... checks the lines that follow the header on stdout, in any order.
func scriptRows(ts *testscript.TestScript, _ bool, want []string) {
	got := strings.Split(strings.TrimSuffix(ts.ReadFile("stdout"), "\n"), "\n")[1:]
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		ts.Fatalf("got rows %q, want %q", got, want)
	}
}

// trips FILE N [LACKING] writes N generated trips, and then rows without a time or position.
func scriptTrips(ts *testscript.TestScript, _ bool, args []string) {
	var counts [2]int
	for i, arg := range args[1:] {
		var err error
		counts[i], err = strconv.Atoi(arg)
		ts.Check(err)
	}
	var file bytes.Buffer
	_, err := formats.Write(&file, formats.CSV, time.UTC, func(yield func(*table.Batch, error) bool) {
		datasets.Taxi(1, counts[0])(func(batch *table.Batch) bool { return yield(batch, nil) })
	})
	ts.Check(err)
	file.WriteString(strings.Repeat("cab,,,,1,1,1,1,CSH\n", counts[1]))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), file.Bytes(), 0o600))
}

func command(ts *testscript.TestScript, args []string) *exec.Cmd {
	cmd := exec.Command("pyro", args...)
	cmd.Dir, cmd.Env = ts.MkAbs("."), []string{"GOCOVERDIR=" + ts.Getenv("GOCOVERDIR")}
	return cmd
}

// signal KILL|INT|CLOSE CODE ARG... runs pyro until it writes to stdout, and then signals it or closes
// the pipe. Output that exceeds the pipe keeps the program from ending first, so no timing is involved.
func scriptSignal(ts *testscript.TestScript, _ bool, args []string) {
	cmd := command(ts, args[2:])
	cmd.Stderr = ts.Stderr()
	out, err := cmd.StdoutPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	_, err = io.CopyN(io.Discard, out, 1000)
	ts.Check(err)
	if args[0] == "CLOSE" {
		ts.Check(out.Close())
	} else {
		ts.Check(cmd.Process.Signal(map[string]os.Signal{"KILL": os.Kill, "INT": os.Interrupt}[args[0]]))
		_, err = io.Copy(io.Discard, out)
		ts.Check(err)
	}
	checkStatus(ts, cmd.Wait(), args[1])
}

// held ARG... runs pyro while another program holds the directory, until pyro has said a line.
func scriptHeld(ts *testscript.TestScript, _ bool, args []string) {
	store, err := pyro.Open(ts.MkAbs("pyro-data"))
	ts.Check(err)
	cmd := command(ts, args)
	cmd.Stdout = ts.Stdout()
	messages, err := cmd.StderrPipe()
	ts.Check(err)
	ts.Check(cmd.Start())
	line, err := bufio.NewReader(messages).ReadString('\n')
	ts.Check(errors.Join(err, store.Close(), cmd.Wait()))
	_, err = fmt.Fprint(ts.Stderr(), line)
	ts.Check(err)
}

// damage flips a bit in the middle of each segment file.
func scriptDamage(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(filepath.WalkDir(ts.MkAbs("pyro-data"), func(path string, _ os.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".seg" {
			return err
		}
		content, err := os.ReadFile(path)
		ts.Check(err)
		content[len(content)/2] ^= 1
		return os.WriteFile(path, content, 0o600)
	}))
}
