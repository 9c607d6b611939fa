package backup

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pyro/pyro/internal/private"
)

// Target is a place that keeps named objects. A name has at most one slash, after its folder.
type Target interface {
	// Put stores an object durably. One that is cut short must not appear under the name.
	Put(ctx context.Context, name string, data []byte) error
	// Get fails with fs.ErrNotExist if there is no such object.
	Get(ctx context.Context, name string) ([]byte, error)
	// List describes the objects of a folder, by their names within that.
	List(ctx context.Context, folder string) (map[string]Object, error)
	Delete(ctx context.Context, name string) error
}

// Object is what a listing tells of one.
type Object struct {
	Written time.Time
	Size    int64
}

// Folder is the [Target] at a path.
type Folder string

// Put implements [Target].
func (f Folder) Put(_ context.Context, name string, data []byte) error {
	path := filepath.Join(string(f), name)
	if err := private.MakeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return private.WriteFile(path, data)
}

// Get implements [Target].
func (f Folder) Get(_ context.Context, name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(string(f), name))
}

// List implements [Target].
func (f Folder) List(_ context.Context, folder string) (map[string]Object, error) {
	entries, err := os.ReadDir(filepath.Join(string(f), folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	objects := map[string]Object{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil { // or else it has just gone
			objects[entry.Name()] = Object{info.ModTime(), info.Size()}
		}
	}
	return objects, err
}

// Delete implements [Target].
func (f Folder) Delete(_ context.Context, name string) error {
	if err := os.Remove(filepath.Join(string(f), name)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
