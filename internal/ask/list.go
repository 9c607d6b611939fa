package ask

import (
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// Single returns a stream of one batch, or of an error.
func Single(batch *table.Batch, err error) batches {
	return func(yield func(*table.Batch, error) bool) { yield(batch, err) }
}

// ListOf returns a batch with a row of values for each item.
func ListOf[T any](items []T, names []string, values func(T) []any) (*table.Batch, error) {
	fields, rows := make([]table.Field, len(names)), make([][]any, len(items))
	for i, name := range names {
		fields[i].Name = name
	}
	for i, item := range items {
		rows[i] = values(item)
	}
	return formats.Tabulate(fields, rows)
}
