package formats

import "github.com/pyro/pyro/table"

// Tabulate makes a batch of rows that have a value for each field. A field without a type takes that of its values.
func Tabulate(fields []table.Field, rows [][]any) (*table.Batch, error) {
	batch := &table.Batch{Columns: make([]table.Column, len(fields))}
	for i, f := range fields {
		batch.Columns[i] = table.Column{Name: f.Name, Type: f.Type}
		for _, row := range rows {
			if err := batch.Columns[i].AppendValue(row[i]); err != nil {
				return nil, err
			}
		}
	}
	return batch, nil
}
