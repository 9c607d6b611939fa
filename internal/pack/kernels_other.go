//go:build !amd64 || purego

package pack

import "unsafe"

func unpack(dst []int64, p packed, first int) { unpackPortable(dst, p, first) }

func unscale(values []float64, power float64) { unscalePortable(values, power) }

func keep(m *Mask, p packed, _ int, least, span uint64) { keepPortable(m, p, least, span) }

func floors([]int64, []float64, float64, float64) int { return 0 }

func cut([]Mask, Mask, Chunk, []float64) bool { return false }

func prefetch(unsafe.Pointer) {}
