//go:build !(mips || mips64 || ppc64 || s390x)

package wire

import "unsafe"

// bytesOf returns the memory of numbers, which is their stored form. Big-endian machines
// lack this function, so that Pyro fails to build there and cannot write unreadable files.
func bytesOf[T int64 | float64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 8*len(values))
}
