package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/pyro/pyro/internal/storetest"
)

func TestTheCommandsInTheReadmeRun(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	storetest.Must(t, err)
	commands := regexp.MustCompile(`(?m)^pyro (query|import) .*`).FindAllString(string(readme), -1)
	if len(commands) == 0 {
		t.Fatal("the README has no commands")
	}
	script := filepath.Join(t.TempDir(), "readme.txtar")
	storetest.Must(t, os.WriteFile(script, []byte("pyro demo\n"+strings.Join(commands, "\n")+"\nstdout '\"Point\"'\n"), 0o600))
	testscript.Run(t, testscript.Params{Files: []string{script}})
}
