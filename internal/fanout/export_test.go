package fanout

// SetSliceBytes makes slices small enough for a test's rows to need many.
func (e *Engine) SetSliceBytes(n int) { e.sliceBytes = n }

// EncodedSchema returns a table as tasks have it.
func (e *Engine) EncodedSchema(t Table) []byte { return e.schemas.encode(t).encoded }
