// Package bucket turns times and positions into small numbers to group by, and back.
//
// Numbers sort as their buckets do, neighbouring buckets have numbers that are close,
// and numbers may be negative. Every value is immutable and safe for concurrent use.
// A Number method fills as much of dst as it has inputs.
package bucket
