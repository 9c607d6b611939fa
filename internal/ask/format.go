package ask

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

// Format is a form in which a result can be written. The list is here so that
// programs which embed the store do not link the libraries of them all.
type Format struct {
	Name, alias string
	Extensions  []string
	MediaType   string
	Binary      bool
	Write       writer
	// keys are the columns that rows get, whatever --select says.
	keys []string
	// Outlines is for cells and zones, if the format has polygons, and tracks is for --track.
	Outlines writer
	tracks   func(io.Writer, *time.Location, time.Duration, batches) (int64, error)
}

// The formats that some callers treat apart.
var (
	NDJSON  = &Format{Name: "ndjson", MediaType: "application/x-ndjson", alias: "jsonl", Extensions: []string{".ndjson", ".jsonl"}, Write: writerOf(formats.NDJSON)}
	Table   = &Format{Name: "table", MediaType: "text/plain; charset=utf-8", Extensions: []string{".txt"}, Write: writerOf(formats.Table)}
	CSV     = &Format{Name: "csv", MediaType: "text/csv; charset=utf-8", Extensions: []string{".csv"}, Write: writerOf(formats.CSV)}
	JSON    = &Format{Name: "json", MediaType: "application/json", Extensions: []string{".json"}, Write: writerOf(formats.JSON)}
	GeoJSON = &Format{Name: "geojson", MediaType: "application/geo+json", Extensions: []string{".geojson"}, Write: writerOf(formats.GeoJSON),
		keys: []string{table.Lon, table.Lat}, Outlines: formats.WriteOutlines, tracks: formats.WriteTracks}
	GPX = &Format{Name: "gpx", MediaType: "application/gpx+xml", Extensions: []string{".gpx"}, Write: gpx.Write,
		keys: formats.TrackColumns(), tracks: gpx.WriteSegments}

	// AllFormats is in the order of the help.
	AllFormats = []*Format{
		Table,
		CSV,
		NDJSON,
		JSON,
		GeoJSON,
		GPX,
		{Name: "parquet", MediaType: "application/vnd.apache.parquet", alias: "geoparquet", Extensions: []string{".parquet", ".geoparquet"}, Binary: true, Write: columnar.WriteParquet,
			keys: []string{table.Lon, table.Lat}, Outlines: columnar.WriteParquetOutlines},
		{Name: "arrow", MediaType: "application/vnd.apache.arrow.file", alias: "feather", Extensions: []string{".arrow", ".feather", ".ipc"}, Binary: true, Write: columnar.WriteArrow},
		{Name: "arrows", MediaType: "application/vnd.apache.arrow.stream", Extensions: []string{".arrows"}, Binary: true, Write: columnar.WriteArrowStream},
	}
)

func writerOf(format formats.Format) writer {
	return func(w io.Writer, zone *time.Location, result batches) (int64, error) {
		return formats.Write(w, format, zone, result)
	}
}

// NeedsPositions reports whether the format is only for places.
func (f *Format) NeedsPositions() bool { return f == GeoJSON || f == GPX }

func findFormat(is func(*Format) bool) *Format {
	if i := slices.IndexFunc(AllFormats, is); i >= 0 {
		return AllFormats[i]
	}
	return nil
}

// formatOfFile returns the format that a file's extension stands for, or nil.
func formatOfFile(path string) *Format {
	return findFormat(func(f *Format) bool { return slices.Contains(f.Extensions, strings.ToLower(filepath.Ext(path))) })
}

// listFormats joins a word for each format, like "csv, gpx or arrow".
func listFormats(word func(*Format) string) string {
	var words []string
	for _, f := range AllFormats {
		words = append(words, word(f))
	}
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

func formatNames() string { return listFormats(func(f *Format) string { return f.Name }) }

// FormatUsage returns the help of a parameter that takes these formats.
func FormatUsage(names string) string {
	return "the `format`: " + names + " (default: by the file's name; a table on a terminal; else csv)"
}

// Output says where a result goes, and in what form.
type Output struct {
	Name, Path string
	// Default is the format if neither tells one.
	Default *Format
}

// ToFile reports whether Path names one.
func (o *Output) ToFile() bool { return o.Path != "" && o.Path != "-" }

// Format returns the format to write.
func (o *Output) Format() (*Format, error) {
	switch {
	case o.Name != "":
		if f := findFormat(func(f *Format) bool { return strings.EqualFold(o.Name, f.Name) || strings.EqualFold(o.Name, f.alias) }); f != nil {
			return f, nil
		}
		return nil, Usagef("unknown format %q: use %s", o.Name, formatNames())
	case o.ToFile():
		if f := formatOfFile(o.Path); f != nil {
			return f, nil
		}
		return nil, Usagef("the name %q does not tell the format: end it in %s, or give --format", o.Path, listFormats(func(f *Format) string { return f.Extensions[0] }))
	}
	return o.Default, nil
}
