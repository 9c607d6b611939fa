package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
)

// guide returns the text of a guide, and the folder of its inputs.
func guide(t *testing.T, name string) (page, inputs string) {
	return textOf(t, checkout+"/docs/guides/"+name+".md"), checkout + "/examples/" + name
}

func TestTheShipsGuidePrintsWhatItShows(t *testing.T) {
	page, inputs := guide(t, "ships")
	embeddedAndServed(t, func(t *testing.T, address string) { followSteps(t, page, inputs, address) })
}

func TestTheFleetGuidePrintsWhatItShows(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	page, inputs := guide(t, "fleet")
	dir := t.TempDir()
	server := servertest.Start(t, "pyro", "--dir", dir, "--listen", "127.0.0.1:0")
	// The guide searches the server's files for an erased driver.
	page = strings.NewReplacer("localhost:7655", server.HTTP, "pyro-data", "'"+dir+"'").Replace(page)
	followSteps(t, page, inputs, server.GRPC)
}

func TestTheTaxisGuidePrintsWhatItShows(t *testing.T) {
	page, inputs := guide(t, "taxis")
	server := servertest.Start(t, "pyro", "--dir", t.TempDir(), "--listen", "127.0.0.1:0")

	// The sections share the server's table, and only this one needs Python.
	before, rest, found := strings.Cut(page, "\n## Into pandas\n")
	if !found {
		t.Fatal("the guide has no section on pandas")
	}
	pandas, after, _ := strings.Cut(rest, "\n## ")
	followSteps(t, before+after, inputs, server.GRPC)
	t.Run("pandas", func(t *testing.T) {
		local := strings.NewReplacer("$ python3 ", "$ "+pythonWithPandas(t)+" ", "127.0.0.1:7656", server.PG)
		followSteps(t, local.Replace(pandas), inputs, server.GRPC)
	})
}

// pythonWithPandas returns a Python that has pandas and psycopg, or skips the test.
func pythonWithPandas(t *testing.T) string {
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		// The steps get only PATH, so packages that need more do not count.
		probe := exec.CommandContext(t.Context(), python, "-c", "import pandas, psycopg")
		probe.Env = []string{"PATH=" + os.Getenv("PATH")}
		if probe.Run() == nil {
			return python
		}
	}
	t.Skip("python3 with pandas and psycopg is not installed")
	return ""
}
