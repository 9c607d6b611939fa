package importer

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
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

var packedName = regexp.MustCompile(`(?i)\.(gz|zstd?)$`)

const rejectsHeader = "file,line,reason,record\n"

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
		name := packedName.ReplaceAllString(filepath.Base(input.Name), "")
		path = strings.TrimSuffix(name, filepath.Ext(name)) + ".rejects.csv"
	}
	r.buffer = r.buffer[:0]
	if !r.created[path] {
		r.buffer = append(r.buffer, rejectsHeader...)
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

// checkReplaceable refuses a file that holds anything but earlier rejects.
func (r *rejectFiles) checkReplaceable(path string) error {
	existing, _ := os.Stat(path) // opening it tells what is wrong
	if existing == nil {
		return nil
	}
	for _, input := range r.inputs {
		if other, err := input.stat(); err == nil && os.SameFile(existing, other) {
			return fault.Invalid.Errorf("%s is being imported", path)
		}
	}
	if !existing.Mode().IsRegular() || existing.Size() == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	start, err := io.ReadAll(io.LimitReader(file, int64(len(rejectsHeader))))
	if err = errors.Join(err, file.Close()); err == nil && string(start) != rejectsHeader {
		return fault.Invalid.Errorf("%s exists and is not a rejects file, so it is not overwritten", path)
	}
	return err
}

func (r *rejectFiles) open(path string) error {
	flags := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	if r.created[path] {
		flags = os.O_WRONLY | os.O_APPEND
	} else if err := r.checkReplaceable(path); err != nil {
		return err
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
