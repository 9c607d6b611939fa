package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"net/netip"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

// notRun has the only exceptions, by a page's name or the start of a command.
var notRun = map[string]string{
	"install.md":       "it installs Pyro; packaging/check proves it",
	"go install ":      "it installs outside the test's folder",
	"go get ":          "it installs from the network",
	"go test ":         "it is this suite, or a benchmark that takes minutes; the names in it exist",
	"go run -C bench ": "it is a benchmark that takes minutes; the names in it exist",
}

var (
	notShell = []string{"go", "json", "sql", "text", "xml"}
	// A command starts with one of these. Any other could reach beyond the test, and needs a look first.
	shellPrograms, clientPrograms = []string{"pyro", "export", "cat"}, []string{"curl", "grpcurl", "psql"}
	// longRunning has the commands that do not end, and what each prints once it is up.
	longRunning = map[string]string{
		`\bpyro serve\b`:       "msg=serving",
		`\bpyro cluster dev\b`: "The cluster is ready",
		`\bpyro watch\b`:       "Watching ",
		`^curl .*-s?N\b`:       "id: ",
	}
)

// pageSetup is what a page presumes. Every page starts with the recipes' files and archive.zip.
type pageSetup struct {
	// before has lines to run ahead of each command that starts with the key.
	before map[string]string
	// replace has pairs of a text in the page's commands and what stands in for it.
	replace []string
}

const (
	givenVans  = "pyro import vans vans.csv\n"
	givenSites = "cp zones.geojson sites.geojson\n"
	// The link is the copy of the certificate that a client is given.
	givenCertificate = "ln -s pyro-data/tls/ca.pem ca.pem\n"
)

var pageSetups = map[string]pageSetup{
	"cli.md": {
		before:  map[string]string{"pyro query demo --circle": givenVans + givenSites + "pyro demo"},
		replace: []string{"drop trips", "drop trips --yes"},
	},
	// On loopback, TLS has to be asked for.
	"cluster.md": {before: map[string]string{"pyro token create": givenCertificate + "export PYRO_TLS=true"}},
	"export.md": {
		before:  map[string]string{"pyro query trips --from": givenVans + "pyro import trips rides.csv"},
		replace: []string{"some-program", "wc -c"},
	},
	"http.md": {before: map[string]string{"curl -s localhost:7655/v1/tables/vans/rows --data-binary": "pyro serve"}},
	"import.md": {
		before: map[string]string{"pyro import trips yellow": `mkdir more && cp vans.csv more
			sed s/2025-06/2015-01/ rides.csv > yellow_tripdata_2015-01.csv`},
		replace: []string{"some-program", "cat vans.csv"},
	},
	"operations.md": {
		before:  map[string]string{"pyro backup /mnt": givenVans},
		replace: []string{"--retain 90d", "--retain 90d --yes"},
	},
	"placement.md": {before: map[string]string{"pyro table create": `pyro serve --init
		pyro serve --listen 10.0.0.2:7654 --join 10.0.0.1:7654
		pyro serve --listen 10.0.0.3:7654 --join 10.0.0.1:7654
		pyro cluster wait --servers 3
		pyro demo --dir sample && pyro query demo --dir sample --to 2012-12-29 -o last-week.csv`}},
	"protocol.md": {before: map[string]string{`grpcurl -plaintext -d '{"table": "vans", "rows"`: "pyro serve"}},
	"server.md": {
		before: map[string]string{
			"pyro serve --dir":  givenCertificate + "pyro import trips rides.csv --dir /var/lib/pyro",
			"pyro queries kill": givenVans + "pyro watch vans --rows",
		},
		replace: []string{"kill 17", "kill $(pyro queries | tail -1 | cut -d, -f1)"},
	},
	"sql.md":   {before: map[string]string{"psql": "pyro demo\npyro serve"}},
	"watch.md": {before: map[string]string{"pyro watch": givenVans + givenSites + "pyro serve"}},
}

// site puts free loopback ports and the working folder in place of the pages' hosts, ports and paths.
type site struct {
	*strings.Replacer
	// listen stands in for the default address.
	listen string
	// own matches what the replacements have put into a command.
	own *regexp.Regexp
}

func newSite(pairs []string) site {
	var own []string
	port := func(address string, above uint16) string {
		number := fmt.Sprint(netip.MustParseAddrPort(address).Port() + above)
		own = append(own, number)
		return number
	}
	at := func(address string, above uint16) string { return "127.0.0.1:" + port(address, above) }
	first, public := servertest.FreeAddress(), servertest.FreeAddress()
	pairs = slices.Concat(pairs, []string{
		"127.0.0.1:7654", at(first, 0), "localhost:7654", first, "10.0.0.1:7654", first, "10.0.0.1", first,
		"127.0.0.1:7655", at(first, 1), "localhost:7655", at(first, 1),
		"-h 127.0.0.1 -p 7656", "-h 127.0.0.1 -p " + port(first, 2),
		"0.0.0.0:7654", at(public, 0) + " --tls", "db.example.com:7654", public,
		"cluster dev", "cluster dev --port " + port(servertest.FreeRange((devServers-1)*devPortStep+devPortsEach), 0),
		"/var/lib/pyro", "./var/lib/pyro", "/mnt/backups", "./backups", "/tmp/drill", "./drill",
	})
	for _, host := range []string{"10.0.0.2", "10.0.0.3", "10.0.0.4"} { // each machine has its own disk
		address := at(servertest.FreeAddress(), 0)
		pairs = append(pairs, "--listen "+host+":7654", "--dir machine"+host[7:]+" --listen "+address, host+":7654", address, host, address)
	}
	pattern := `(?:(?:http://)?127\.0\.0\.1:|-h 127\.0\.0\.1 -p |--port )(?:` + strings.Join(own, "|") + `)\b`
	return site{strings.NewReplacer(pairs...), first, regexp.MustCompile(pattern)}
}

// foreign matches an address or a path, once the test's own have become §.
var foreign = regexp.MustCompile(`\w+://|localhost|example\.com|\d+\.\d+\.\d+\.\d+|\b765\d\b|§,[^§]|--port\b` +
	`|(--|PYRO_)(?i:server|listen|join|advertise|http|pg|etcd)[ =][^§]|[\s='"@<>](/\w|~/|\.\./)\S*`)

// admit returns a step as it is to be run. It skips one that is not, and fails one that could reach beyond the test.
func (at site) admit(t *testing.T, s step) step {
	s.command = at.Replace(s.command)
	for start, reason := range notRun {
		if strings.HasPrefix(s.command, start) {
			checkGoCommand(t, s.command)
			t.Skip(reason)
		}
	}
	rest := strings.ReplaceAll(at.own.ReplaceAllString(s.command, "§"), "/dev/null", "")
	program := programOf.FindStringSubmatch(s.command)[1]
	isClient := slices.Contains(clientPrograms, program)
	if found := foreign.FindString(rest); found != "" {
		t.Fatalf("%shas %q, for which newSite has no stand-in", s.command, found)
	} else if isClient && !strings.Contains(rest, "§") {
		t.Fatalf("%snames none of the test's servers", s.command)
	} else if !isClient && !slices.Contains(shellPrograms, program) {
		t.Fatalf("%sstarts with %q: add that to the programs, or mark the block as text", s.command, program)
	} else if _, err := exec.LookPath(program); isClient && err != nil {
		t.Skipf("%s is not installed", program)
	}
	return s
}

// zipped returns an archive of one of the recipes' files.
func zipped(t *testing.T, name string) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	file, err := w.Create(name)
	Must(t, err)
	_, err = io.WriteString(file, textOf(t, recipeFiles+"/"+name))
	Must(t, err)
	Must(t, w.Close())
	return archive.Bytes()
}
