package budget

// OfProcess shares out the memory of a whole process. It returns the limit for Go's heap, which is soft and leaves room for
// the program's code, and how much of that heap may be live, which leaves the collector room to work.
func OfProcess(total int64) (heap, live int64) {
	const program, unaccounted, leastHeap = 48 << 20, 16 << 20, 68 << 20
	heap = max(total/16*15-program, leastHeap)
	return heap, min(total, (heap-unaccounted)/8*7)
}
