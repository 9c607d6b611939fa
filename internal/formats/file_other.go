//go:build !linux

package formats

import (
	"io/fs"
	"os"
)

func createUnnamed(string, fs.FileMode) (file *os.File, link func(name string) error) {
	return nil, nil
}
