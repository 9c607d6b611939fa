// Package columnar reads and writes Parquet, GeoParquet and Arrow IPC.
//
// Both formats are read as Arrow arrays, which one converter turns into [formats.Cells]:
//
//	Parquet row group ─┐              Next             Split
//	Arrow file ────────┼─ batch ── cut to chunks ── convert to cells
//	Arrow stream ──────┘
//
// The Arrow library believes the sizes that a file states, and panics on some damage. So
// metadata is checked before the library sees it, its memory comes from a budget, and it is
// only called in ways that start no goroutine, where a panic can be made an error.
//
// Arrays are left to the garbage collector and never released, as a reader has no Close.
package columnar
