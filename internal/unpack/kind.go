package unpack

import (
	"bytes"
	"regexp"
)

// Kind is a kind of file, as far as its first bytes tell. Its value is what a message calls it.
type Kind string

// The kinds of file.
const (
	Plain       Kind = "" // text, or nothing that is known
	Parquet     Kind = "Parquet"
	ArrowFile   Kind = "an Arrow file"
	ArrowStream Kind = "an Arrow stream"
	Zip         Kind = "a zip archive"
	Workbook    Kind = "a spreadsheet"
	Shapefile   Kind = "a Shapefile"
	SQLite      Kind = "a GeoPackage or other SQLite database"
	FlatGeobuf  Kind = "FlatGeobuf"

	gzipped   Kind = "gzip"
	zstandard Kind = "zstd"
)

const magicBytes = 8

var magics = []struct {
	kind  Kind
	at    int
	bytes string
}{
	{gzipped, 0, "\x1f\x8b"},
	{zstandard, 0, "\x28\xb5\x2f\xfd"},
	{zstandard, 0, "\x50\x2a\x4d\x18"}, // the skippable frame that pzstd starts with
	{ArrowFile, 0, "ARROW1\x00"},
	{ArrowStream, 0, "\xff\xff\xff\xff"},
	{Zip, 0, "PK\x03\x04"},
	{Zip, 0, "PK\x05\x06"},
	{Workbook, 0, "\xd0\xcf\x11\xe0"},
	{Shapefile, 0, "\x00\x00\x27\x0a"},
	{SQLite, 0, "SQLite format 3\x00"},
	{FlatGeobuf, 0, "fgb\x03fgb"},
	{"a tar archive", 257, "ustar\x00"},
	{"a tar archive", 257, "ustar  \x00"},
	{"packed with bzip2", 4, "1AY&SY"},
	{"packed with xz", 0, "\xfd7zXZ"},
	{"packed with 7-Zip", 0, "7z\xbc\xaf"},
	{"a RAR archive", 0, "Rar!\x1a"},
}

// parquetStart wants a byte that is not text, since a header may start with PAR1 or PARENT.
var parquetStart = regexp.MustCompile(`^PAR[1E][ -~]{0,3}[\x00-\x08\x0e-\x1f]`)

func kindOf(head []byte) Kind {
	for _, magic := range magics {
		if len(head) > magic.at && bytes.HasPrefix(head[magic.at:], []byte(magic.bytes)) {
			return magic.kind
		}
	}
	if parquetStart.Match(head) {
		return Parquet
	}
	return Plain
}
