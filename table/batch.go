package table

// Batch holds rows as columns of equal length.
// A batch that is written needs the columns time, lon and lat, in any order.
type Batch struct {
	Columns []Column
}

// Len returns the number of rows.
func (b *Batch) Len() int {
	if len(b.Columns) == 0 {
		return 0
	}
	return b.Columns[0].Len()
}

// Column finds a column by name, in any letter case. It returns nil if there is none.
func (b *Batch) Column(name string) *Column {
	for i := range b.Columns {
		if b.Columns[i].Name == name {
			return &b.Columns[i]
		}
	}
	for i := range b.Columns {
		if SameName(b.Columns[i].Name, name) {
			return &b.Columns[i]
		}
	}
	return nil
}

// Size returns the bytes that the batch counts towards [MaxBatchBytes].
func (b *Batch) Size() int {
	size := 0
	for i := range b.Columns {
		size += b.Columns[i].Size()
	}
	return size
}

// Reset removes all rows and keeps the columns and their memory.
func (b *Batch) Reset() {
	for i := range b.Columns {
		b.Columns[i].Reset()
	}
}

// Slice returns rows from to to, sharing their memory.
func (b *Batch) Slice(from, to int) *Batch {
	part := &Batch{Columns: make([]Column, len(b.Columns))}
	for i := range b.Columns {
		part.Columns[i] = b.Columns[i].Slice(from, to)
	}
	return part
}

// Append copies the rows of src, which has the same columns in the same order.
// A batch without columns takes those of src.
func (b *Batch) Append(src *Batch) {
	for i := range src.Columns {
		if i == len(b.Columns) {
			b.Columns = append(b.Columns, Column{Name: src.Columns[i].Name})
		}
		b.Columns[i].Append(&src.Columns[i])
	}
}
