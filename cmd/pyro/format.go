package main

import (
	"io"
	"iter"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/formats/columnar"
	"github.com/pyro/pyro/internal/formats/gpx"
	"github.com/pyro/pyro/table"
)

type batches = iter.Seq2[*table.Batch, error]

// writer writes a result and returns the number of its rows.
type writer func(io.Writer, *time.Location, batches) (int64, error)

// format is a form in which a result can be written. The list is here so that
// programs which embed the store do not link the libraries of them all.
type format struct {
	name, alias string
	extensions  []string
	binary      bool
	write       writer
	// keys are the columns that rows get, whatever --select says.
	keys []string
	// outlines is for cells and zones, if the format has polygons, and tracks is for --track.
	outlines writer
	tracks   func(io.Writer, *time.Location, time.Duration, batches) (int64, error)
}

var (
	tableFormat   = &format{name: "table", extensions: []string{".txt"}, write: writerOf(formats.Table)}
	csvFormat     = &format{name: "csv", extensions: []string{".csv"}, write: writerOf(formats.CSV)}
	jsonFormat    = &format{name: "json", extensions: []string{".json"}, write: writerOf(formats.JSON)}
	geoJSONFormat = &format{name: "geojson", extensions: []string{".geojson"}, write: writerOf(formats.GeoJSON),
		keys: []string{table.Lon, table.Lat}, outlines: formats.WriteOutlines, tracks: formats.WriteTracks}
	gpxFormat = &format{name: "gpx", extensions: []string{".gpx"}, write: gpx.Write,
		keys: formats.TrackColumns(), tracks: gpx.WriteSegments}

	allFormats = []*format{
		tableFormat,
		csvFormat,
		{name: "ndjson", alias: "jsonl", extensions: []string{".ndjson", ".jsonl"}, write: writerOf(formats.NDJSON)},
		jsonFormat,
		geoJSONFormat,
		gpxFormat,
		{name: "parquet", alias: "geoparquet", extensions: []string{".parquet", ".geoparquet"}, binary: true, write: columnar.WriteParquet,
			keys: []string{table.Lon, table.Lat}, outlines: columnar.WriteParquetOutlines},
		{name: "arrow", alias: "feather", extensions: []string{".arrow", ".feather", ".ipc"}, binary: true, write: columnar.WriteArrow},
		{name: "arrows", extensions: []string{".arrows"}, binary: true, write: columnar.WriteArrowStream},
	}
)

func writerOf(format formats.Format) writer {
	return func(w io.Writer, zone *time.Location, result batches) (int64, error) {
		return formats.Write(w, format, zone, result)
	}
}

func (f *format) needsPositions() bool { return f == geoJSONFormat || f == gpxFormat }

func findFormat(is func(*format) bool) *format {
	if i := slices.IndexFunc(allFormats, is); i >= 0 {
		return allFormats[i]
	}
	return nil
}

// formatOfFile returns the format that a file's extension stands for, or nil.
func formatOfFile(path string) *format {
	return findFormat(func(f *format) bool { return slices.Contains(f.extensions, strings.ToLower(filepath.Ext(path))) })
}

// listFormats joins a word for each format, like "csv, gpx or arrow".
func listFormats(word func(*format) string) string {
	var words []string
	for _, f := range allFormats {
		words = append(words, word(f))
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

func formatNames() string { return listFormats(func(f *format) string { return f.name }) }
