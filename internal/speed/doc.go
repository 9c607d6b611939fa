// Package speed holds the benchmarks of the whole store, and nothing else.
// docs/performance.md says how to run them and what they gave.
package speed
