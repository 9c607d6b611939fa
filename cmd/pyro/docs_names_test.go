package main

import (
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	. "github.com/pyro/pyro/internal/storetest"
)

// otherFlags are those of other programs that the docs name.
var otherFlags = map[string][]string{
	"curl":       {"data-binary", "data-urlencode"},
	"goreleaser": {"snapshot", "clean"},
	"systemd":    {"now", "create"},
	"bench":      {"charts", "data", "json", "seed", "sql", "tune"},
}

// captured returns the first group of each match.
func captured(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// markdown returns the text of each Markdown file, by its path from the checkout.
func markdown(t *testing.T) map[string]string {
	pages := map[string]string{}
	Must(t, fs.WalkDir(os.DirFS(checkout), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "node_modules" || entry.Name() == ".git") && entry.IsDir() {
			return fs.SkipDir
		} else if strings.HasSuffix(path, ".md") {
			pages[path] = textOf(t, filepath.Join(checkout, path))
		}
		return err
	}))
	return pages
}

func TestTheLinksInTheDocsResolve(t *testing.T) {
	pages, code, dropped := markdown(t), regexp.MustCompile("`[^`\n]*`"), regexp.MustCompile(`[^\pL\pN _-]`)
	prose := func(path string) string { return fencedBlock.ReplaceAllString(pages[path], "") }
	for path := range pages {
		for _, link := range captured(`\]\(([^):\s]+)[)\s]`, code.ReplaceAllString(prose(path), "")) {
			file, anchor, hasAnchor := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil {
				t.Errorf("%s links to %s: %v", path, link, err)
			} else if hasAnchor && !slices.ContainsFunc(captured(`(?m)^#+ (.*)`, prose(target)), func(heading string) bool {
				return strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s links to %s, but %s has no such heading", path, link, target)
			}
		}
	}
}

func TestTheDocsAndTheHelpNameTheSameFlags(t *testing.T) {
	const flagName = `(?:^|[^\w-])--([a-z][\w-]*)`
	pages, docs := markdown(t), ""
	for path, text := range pages {
		if strings.HasPrefix(path, "docs/") {
			docs += text
		}
	}
	documented, known := captured(flagName, docs), []string{"help"}
	var visit func(cmd *cobra.Command)
	visit = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if known = append(known, f.Name); !f.Hidden && !slices.Contains(documented, f.Name) {
				t.Errorf("no page names --%s of %s", f.Name, cmd.CommandPath())
			}
		})
		for _, sub := range cmd.Commands() {
			// A table may list several, as in "pyro table list\|show".
			if !sub.Hidden && !regexp.MustCompile(cmd.CommandPath()+` (\w+\\\|)*`+sub.Name()+`\b`).MatchString(docs) {
				t.Errorf("no page names %s", sub.CommandPath())
			}
			visit(sub)
		}
	}
	root := newRoot(&console{})
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	visit(root)

	for _, flags := range otherFlags {
		known = append(known, flags...)
	}
	for path, text := range pages {
		for _, name := range captured(flagName, text) {
			if (path == "README.md" || strings.HasPrefix(path, "docs/")) && !slices.Contains(known, name) {
				t.Errorf("%s names --%s, which no command has, and which is not in otherFlags", path, name)
			}
		}
	}
}

// checkGoCommand looks up the names of a benchmark's command in the source, which is far quicker than building it.
func checkGoCommand(t *testing.T, command string) {
	words, source := strings.Fields(strings.ReplaceAll(command, "'", "")), ""
	has := func(pattern, name string) {
		if !regexp.MustCompile(pattern).MatchString(source) {
			t.Fatalf("%snames %s, which the source lacks", command, name)
		}
	}
	if strings.HasPrefix(command, "go run -C bench . ") {
		source = textOf(t, checkout+"/bench/main.go")
		has(`var commands = .*"`+words[5]+`":`, words[5])
		for _, other := range captured(`(?m)^(\tcase "\w+":\n(?:\t\t.*\n)*)`, source) {
			if !strings.HasPrefix(other, "\tcase \""+words[5]+`"`) {
				source = strings.Replace(source, other, "", 1)
			}
		}
		for _, name := range captured(` --?([a-z][\w-]*)`, strings.Join(words[5:], " ")) {
			has(`flags\.\w+\((&[\w.]+, )?"`+name+`"`, "--"+name)
		}
	} else if words[1] == "test" && words[2] != "./..." {
		files, err := filepath.Glob(filepath.Join(checkout, words[2], "*_test.go"))
		Must(t, err)
		for _, file := range files {
			source += textOf(t, file)
		}
		has(`\bfunc `, words[2])
		for i, word := range words {
			name, isFlag := strings.CutPrefix(word, "-")
			if isFlag && flag.Lookup("test."+name) == nil {
				has(`flag\.\w+\("`+name+`"`, word)
			}
			if kind := map[string]string{"-run": "Test", "-bench": "Benchmark"}[word]; kind != "" && words[i+1] != "^$" {
				functions, cases, _ := strings.Cut(words[i+1], "/")
				for function := range strings.SplitSeq(functions, "|") {
					has(`func `+kind+`\w*`+strings.Replace(function, "$", `\(`, 1), function)
				}
				for _, name := range captured(`(\w+)`, cases) {
					has(`"[^"\n]*`+name, name)
				}
			}
		}
	}
}
