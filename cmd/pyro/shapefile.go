package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats/columnar"
	"github.com/pyro/pyro/internal/unpack"
)

// maxShapeFileBytes is ample for a polygon at the limit of vertices.
const maxShapeFileBytes = 512 << 20

// readShapeFile returns a file's shapes as text that package geom reads.
func readShapeFile(path string, file io.Reader) ([]byte, error) {
	content, err := unpack.Open(file)
	if err != nil {
		return nil, err
	}
	switch content.Kind {
	case unpack.Shapefile, unpack.SQLite, unpack.FlatGeobuf:
		return nil, unpack.AdviseGDAL(string(content.Kind), path, mainFile(path))
	case unpack.Plain:
		text, err := readAllShapes(unpack.Decode(content, nil))
		for _, f := range otherShapeFormats {
			if f.start.Match(text[:min(len(text), 1<<10)]) {
				return nil, unpack.AdviseGDAL(f.name, path, mainFile(path), f.layer...)
			}
		}
		return text, err
	case unpack.Parquet, unpack.Zip:
		data, err := readAllShapes(content)
		if err != nil {
			return nil, err
		} else if content.Kind == unpack.Zip {
			return nil, adviseOnZip(path, data)
		}
		return columnar.GeoJSON(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
	}
	return nil, fault.Invalid.Errorf("the file is %s, but shapes are read from GeoJSON, WKT and GeoParquet", content.Kind)
}

func readAllShapes(from io.Reader) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(from, maxShapeFileBytes+1))
	if len(content) > maxShapeFileBytes {
		err = fault.Limit.Errorf("the file is larger than the limit for a shape, 512 MiB")
	}
	return content, err
}

// otherShapeFormats are those that package unpack takes for text.
var otherShapeFormats = []struct {
	name  string
	start *regexp.Regexp
	layer []string
}{
	{"a Shapefile's table", regexp.MustCompile(`^\x03(?s:.)[\x01-\x0c][\x01-\x1f]`), nil}, // a version and a date
	{"KML", regexp.MustCompile(`^\s*(<(?s:.*))?<(\w+:)?kml\b`), nil},
	{"GPX", regexp.MustCompile(`^\s*(<(?s:.*))?<(\w+:)?gpx\b`), []string{"tracks"}},
}

// mainFile returns the .shp that a part of a Shapefile belongs to, or else the path itself.
func mainFile(path string) string {
	extension := filepath.Ext(path)
	if main, isPart := map[string]string{".dbf": ".shp", ".shx": ".shp", ".DBF": ".SHP", ".SHX": ".SHP"}[extension]; isPart {
		return strings.TrimSuffix(path, extension) + main
	}
	return path
}

func adviseOnZip(path string, data []byte) error {
	if strings.EqualFold(filepath.Ext(path), ".kmz") { // whose members may refer to each other
		return unpack.AdviseGDAL("KMZ", path, path)
	}
	if archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data))); err == nil {
		for _, member := range archive.File {
			name := map[string]string{".shp": "Shapefile", ".kml": "KML file", ".gpkg": "GeoPackage"}[strings.ToLower(filepath.Ext(member.Name))]
			if name != "" && !strings.HasPrefix(member.Name, "__MACOSX/") {
				return unpack.AdviseGDAL("a zipped "+name, path, "/vsizip/{"+path+"}/"+member.Name)
			}
		}
	}
	return fault.Invalid.Errorf("the file is a zip archive; unpack it, and give the file that holds the shapes")
}

// readShapeArgument is an ask.Question's ReadFile.
func readShapeArgument(path string) (text []byte, isFile bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, errors.Unwrap(err)
	}
	text, err = readShapeFile(path, file)
	return text, true, errors.Join(err, file.Close())
}
