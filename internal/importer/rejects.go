package importer

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

// Reject is a row that cannot be stored.
type Reject struct {
	Line   int64
	Reason string
	// Lacking says that the row only lacks a time or a position.
	Lacking bool
	record  []byte // valid as long as its chunk
}

// rejectFiles writes the rejects of a job. Inputs that come to the same file share it.
type rejectFiles struct {
	path   string // for all inputs, if it is set
	inputs []Input

	file    *os.File
	created map[string]bool
	buffer  []byte
}

// add lists rejects, and returns the path that they went to.
func (r *rejectFiles) add(input Input, rejects []Reject) (path string, err error) {
	if path = r.path; path == "" {
		name := filepath.Base(input.Name)
		if strings.EqualFold(filepath.Ext(name), ".gz") {
			name = name[:len(name)-len(".gz")]
		}
		path = strings.TrimSuffix(name, filepath.Ext(name)) + ".rejects.csv"
	}
	r.buffer = r.buffer[:0]
	if !r.created[path] {
		r.buffer = formats.AppendCSV(r.buffer, "file", "line", "reason", "record")
	}
	if r.file == nil || r.file.Name() != path {
		err = r.open(path)
	}
	if err == nil {
		for _, reject := range rejects {
			r.buffer = formats.AppendCSV(r.buffer, input.Name, strconv.FormatInt(reject.Line, 10), reject.Reason, string(reject.record))
		}
		_, err = r.file.Write(r.buffer)
	}
	if err != nil {
		return "", fmt.Errorf("cannot list the rows that are set aside (--rejects names another file): %w", err)
	}
	return path, nil
}

func (r *rejectFiles) open(path string) error {
	if existing, err := os.Stat(path); err == nil {
		for _, input := range r.inputs {
			if other, err := input.stat(); err == nil && os.SameFile(existing, other) {
				return fault.Invalid.Errorf("%s is being imported", path)
			}
		}
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if r.created[path] {
		flags = os.O_WRONLY | os.O_APPEND
	}
	file, err := os.OpenFile(path, flags, 0o666)
	if err = errors.Join(err, r.close()); file == nil {
		return err
	}
	if r.created == nil {
		r.created = map[string]bool{}
	}
	r.file, r.created[path] = file, true
	return err
}

func (r *rejectFiles) close() error {
	file := r.file
	if r.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
