package fanout

// SetSliceBytes makes slices small enough for a test's rows to need many.
func (e *Engine) SetSliceBytes(n int) { e.sliceBytes = n }
