package sqltest

import (
	"os/exec"
	"strings"
	"testing"
)

func TestOutsideClients(t *testing.T) {
	const debianPython = "/usr/bin/python3"
	for name, c := range map[string]struct {
		probe, words []string
		want         string
	}{
		"node-postgres": {[]string{"node", "-e", "require('pg')"}, []string{"node", "node.js"}, "ok"},
		"psycopg":       {[]string{debianPython, "-c", "import psycopg, pandas"}, []string{debianPython, "frames.py"}, "ok"},
		"psql": {
			[]string{"psql", "-V"},
			[]string{"psql", "-XAt", "-v", "ON_ERROR_STOP=1", "-c", `\dt`, "-c", `\dv`, "-c", `\d vans`, "-c", `\d+ vans`, "-c", `\dt+ v*`, "-c", `\copy (select id from vans order by time) to pstdout csv`, "-d"},
			"public|vans|table|pyro\n…time|timestamp with time zone||not null|\n…meta|jsonb|||\ngeom|geometry||not null|\n…public|vans|table|pyro|permanent|…a\na\nb",
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := func(words ...string) ([]byte, error) {
				cmd := exec.Command(words[0], words[1:]...)
				cmd.Dir = "clients"
				return cmd.CombinedOutput()
			}
			if _, err := run(c.probe...); err != nil {
				t.Skip("it is not installed")
			}
			s, _ := withVans(t)
			output, err := run(append(c.words, urlOf(s.PGAddr()))...)
			rest := string(output)
			for part := range strings.SplitSeq(c.want, "…") {
				var found bool
				if _, rest, found = strings.Cut(rest, part); !found || err != nil {
					t.Fatalf("%v; without %q:\n%s", err, part, output)
				}
			}
		})
	}
}
