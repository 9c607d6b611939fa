// Package formats reads and writes files.
//
// A [Reader] cuts a file into chunks of whole records, one after another, and splits each
// chunk into cells on any goroutine. Unless the file has types, cells are bytes: what they mean
// is for the caller to settle, with [ParseFloat], [ParseInt], [ParsePoint], [TimeParser] and [Nullness].
// CSV and JSON are here; packages columnar and gpx have the other formats.
//
// [Write] turns a stream of batches into a table for people, CSV, NDJSON or GeoJSON.
// Whatever it writes as CSV, a Reader reads back unchanged.
package formats
