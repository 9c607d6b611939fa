package main

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pyro/pyro/internal/ask"
	. "github.com/pyro/pyro/internal/storetest"
)

func TestGDALOpensExports(t *testing.T) {
	if _, err := exec.LookPath("ogrinfo"); err != nil {
		t.Skip("GDAL's ogrinfo is not installed")
	}
	dir := t.TempDir()
	env, source := []string{"PYRO_DIR=" + filepath.Join(dir, "data")}, filepath.Join(dir, "vans.csv")
	Must(t, os.WriteFile(source, []byte(`time,lon,lat,id,ele,note
2024-02-13T08:00:00Z,13.405,52.52,vélo,34.5,<a> & b
2024-02-13T08:01:00Z,13.5,52.5,vélo,35,
2024-02-13T08:02:00Z,-70.25,-33.5,van,,c
`), 0o600))
	runs(t, 0, env, []string{"import", "vans", source})
	for _, c := range []struct {
		file, layer string
		want        []string
	}{
		{"vans.geojson", "vans", []string{"Feature Count: 3", "POINT (-70.25 -33.5)", "= 2024/02/13 08:01:00+00", "ele (Real) = 34.5", "id (String) = vélo", "note (String) = <a> & b"}},
		{"vans.gpx", "track_points", []string{"Feature Count: 3", "POINT (-70.25 -33.5)", "= 2024/02/13 08:01:00+00", "ele (Real) = 34.5", "pyro_note (String) = <a> & b"}},
		{"vans.gpx", "tracks", []string{"Feature Count: 2", "name (String) = vélo", "MULTILINESTRING ((13.405 52.52,13.5 52.5))"}},
	} {
		path := filepath.Join(dir, c.file)
		runs(t, 0, env, []string{"query", "vans", "-o", path})
		report := outputOf(t, nil, "ogrinfo", "-ro", path, c.layer)
		for _, want := range c.want {
			if !strings.Contains(report, want) {
				t.Errorf("%s lacks %q:\n%s", c.file, want, report)
			}
		}
	}
}

func TestBinaryFormatsAreRefusedOnATerminal(t *testing.T) {
	for _, f := range ask.AllFormats {
		err := new(outputFlags).write(&console{outIsTerminal: true}, f, func(io.Writer) error { return nil })
		if want := f.Name == "parquet" || strings.HasPrefix(f.Name, "arrow"); (err != nil) != want {
			t.Errorf("%s: got %v", f.Name, err)
		}
	}
}

func TestShapeFilesThatNeedConverting(t *testing.T) {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for _, name := range []string{"__MACOSX/._z.shp", "in/z.dbf", "in/z.shp"} {
		_, err := archive.Create(name)
		Must(t, err)
	}
	Must(t, archive.Close())
	for _, c := range []struct{ path, content, want string }{
		{"a/z.shx", "\x00\x00\x27\x0a", "z.geojson a/z.shp"},
		{"Z.DBF", "\x03\x7e\x01\x06", "Z.geojson Z.SHP"},
		{"z.geojson", "SQLite format 3\x00", "converted-z.geojson z.geojson"},
		{"-$z.fgb", "fgb\x03fgb\x00", "'./-$z.geojson' './-$z.fgb'"},
		{"z.zip", zipped.String(), "z.geojson '/vsizip/{z.zip}/in/z.shp'"},
	} {
		_, err := readShapeFile(c.path, strings.NewReader(c.content))
		if want := "ogr2ogr -f GeoJSON -t_srs EPSG:4326 " + c.want; err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
