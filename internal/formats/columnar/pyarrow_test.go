package columnar

import (
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// seen is what pyarrow reads from a file.
type seen struct {
	Types []string
	Cells map[string][]string
	Geo   string
}

func askPyarrow(t *testing.T, paths ...string) (files []seen) {
	t.Helper()
	must(0, json.Unmarshal(pyarrow(t, "show.py", paths...), &files))
	for _, file := range files {
		for _, cells := range file.Cells {
			for i, cell := range cells {
				if number, ok := strings.CutPrefix(cell, "float:"); ok {
					cells[i] = fmt.Sprint("float:", must(strconv.ParseFloat(number, 64)))
				}
			}
		}
	}
	return files
}

func agree(t *testing.T, path string, want seen) {
	t.Run(filepath.Base(path), func(t *testing.T) {
		got, err := readAll(must(os.ReadFile(path)))
		if err != nil {
			t.Fatal(err)
		}
		delete(want.Cells, pandasIndex)
		if len(got.Columns) != len(want.Cells) {
			t.Errorf("got the columns %q; want %q", got.Columns, want.Types)
		}
		for name, cells := range want.Cells {
			got.check(t, name, cells...)
		}
	})
}

func TestFilesOfPyarrow(t *testing.T) {
	dir := t.TempDir()
	pyarrow(t, "make.py", dir, "20000")
	paths := must(filepath.Glob(dir + "/*"))
	want := askPyarrow(t, paths[0])[0]
	for _, path := range paths {
		agree(t, path, want)
	}
}
