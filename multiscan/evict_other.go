//go:build !linux

package multiscan

import "errors"

// Evict drops a synced file from the system's cache. Only Linux can.
func Evict(File) error { return errors.ErrUnsupported }

func announce(File, int64, int64) {}
