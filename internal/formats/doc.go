// Package formats reads and writes files.
//
// A [Reader] cuts a file into chunks of whole records, one after another, and splits each
// chunk into cells on any goroutine. Cells are bytes: what they mean is for the caller to
// settle, with [ParseFloat], [ParseInt], [TimeParser] and [Nullness], which do not allocate.
//
// [Write] turns a stream of batches into a table for people, CSV, NDJSON or GeoJSON.
// Whatever it writes as CSV, a Reader reads back unchanged.
package formats
