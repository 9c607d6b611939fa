package ask

import "github.com/pyro/pyro/table"

// Single returns a stream of one batch, or of an error.
func Single(batch *table.Batch, err error) batches {
	return func(yield func(*table.Batch, error) bool) { yield(batch, err) }
}

// ListOf returns a batch with a row of values for each item.
func ListOf[T any](items []T, names []string, values func(T) []any) (*table.Batch, error) {
	list := &table.Batch{Columns: make([]table.Column, len(names))}
	for i, name := range names {
		list.Columns[i].Name = name
	}
	for _, item := range items {
		for i, value := range values(item) {
			if err := list.Columns[i].AppendValue(value); err != nil {
				return nil, err
			}
		}
	}
	return list, nil
}
