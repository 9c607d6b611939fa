package pyro_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/pyro/pyro/internal/storetest"
)

const module = "github.com/pyro/pyro"

var (
	packageRow = regexp.MustCompile("(?m)^\\| (`[^|]+)\\|")
	rowEntry   = regexp.MustCompile("`([^`]+)`( ○)?")
	systemPath = regexp.MustCompile(`^(os|net|syscall|golang\.org/x/sys/(unix|windows))(/|$)`)
	clockCall  = regexp.MustCompile(`^(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$`)
)

// layer is a package's entry in the table.
type layer struct {
	place int
	pure  bool
}

func readLayers(t *testing.T, tree fs.FS) map[string]layer {
	page, err := fs.ReadFile(tree, "docs/architecture.md")
	Must(t, err)
	_, section, _ := strings.Cut(string(page), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	layers := map[string]layer{}
	for _, row := range packageRow.FindAllStringSubmatch(section, -1) {
		for _, entry := range rowEntry.FindAllStringSubmatch(row[1], -1) {
			layers[entry[1]] = layer{len(layers), entry[2] != ""}
		}
	}
	return layers
}

// tableName turns a folder of the module into the table's name for it.
func tableName(folder string) string {
	if folder = path.Clean(folder); folder == "." {
		return "pyro"
	}
	return folder
}

// breaches lists where a tree departs from its table of packages. It parses the files, so those of every platform count.
func breaches(t *testing.T, tree fs.FS) (found []string) {
	layers := readLayers(t, tree)
	unseen := maps.Clone(layers)
	Must(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata" || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		owner := tableName(path.Dir(name))
		if delete(unseen, owner); strings.HasPrefix(owner, "bench/") {
			owner = "bench"
		}
		if _, listed := layers[owner]; !listed {
			found = append(found, owner+" is not in the table")
			return nil
		}
		source, err := fs.ReadFile(tree, name)
		Must(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
		Must(t, err)
		for _, breach := range fileBreaches(file, layers[owner], layers) {
			found = append(found, name+" "+breach)
		}
		return nil
	}))
	for name := range unseen {
		found = append(found, name+" is in the table, but does not exist")
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func fileBreaches(file *ast.File, own layer, layers map[string]layer) (found []string) {
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		if rest, ours := strings.CutPrefix(imported, module); ours && layers[tableName("."+rest)].place > own.place {
			found = append(found, "imports "+tableName("."+rest)+", which comes later in the table")
		} else if own.pure && systemPath.MatchString(imported) {
			found = append(found, "is marked ○, but imports "+imported)
		}
	}
	for node := range ast.Preorder(file) {
		if s, ok := node.(*ast.SelectorExpr); ok && own.pure {
			if from, ok := s.X.(*ast.Ident); ok && from.Name == "time" && clockCall.MatchString(s.Sel.Name) {
				found = append(found, "is marked ○, but calls time."+s.Sel.Name)
			}
		}
	}
	return found
}

func TestPackagesFollowTheTable(t *testing.T) {
	for _, breach := range breaches(t, os.DirFS(".")) {
		t.Errorf("%s; see docs/architecture.md", breach)
	}
}

func TestBreachesOfTheTableAreFound(t *testing.T) {
	tree := fstest.MapFS{}
	for name, text := range map[string]string{
		"docs/architecture.md": "## Packages\n| `low` ○, `high` | |\n| `pyro`, `gone` | Not `new` |\n",
		"low/a.go":             `package low; import ("net/http"; "` + module + `/high")`,
		"low/b_windows.go":     `package low; import "time"; var now = time.Now`,
		"low/a_test.go":        `package low; import ("os"; "` + module + `")`,
		"high/a.go":            `package high; import ("os"; "` + module + `/low"; "` + module + `")`,
		"new/a.go":             `package new`,
		"pyro.go":              `package pyro; import "` + module + `/high"`,
	} {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	want := []string{
		"gone is in the table, but does not exist",
		"high/a.go imports pyro, which comes later in the table",
		"low/a.go imports high, which comes later in the table",
		"low/a.go is marked ○, but imports net/http",
		"low/b_windows.go is marked ○, but calls time.Now",
		"new is not in the table",
	}
	if got := breaches(t, tree); !slices.Equal(got, want) {
		t.Errorf("found:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestProgramsLinkOnlyWhatTheyNeed(t *testing.T) {
	linked := func(folder string) string {
		list, err := exec.Command("go", "list", "-deps", folder).Output()
		Must(t, err)
		return string(list)
	}
	command := linked("./cmd/pyro")
	for folder, parts := range map[string][]string{
		".": {"go.etcd.io/etcd", "go.etcd.io/raft", "google.golang.org/grpc", "github.com/apache/arrow-go"},
		"./client": {
			"pebble", "btree", module + "\n", module + "/region", module + "/server",
			module + "/internal/coord", module + "/internal/exec", module + "/internal/scan", module + "/internal/segment",
		},
	} {
		packages := linked(folder)
		for _, part := range parts {
			if strings.Contains(packages, part) {
				t.Errorf("%s links %s", folder, part)
			} else if !strings.Contains(command, part) {
				t.Errorf("not even the command links %s, so that name is out of date", part)
			}
		}
	}
}
