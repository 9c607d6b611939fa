// Package backup copies a store's tables to a folder or another [Target], and back.
//
// Segment files never change, so each is stored once under its digest, whichever backups have it.
// A backup is a list of those, and is written last: one that was cut short is not there at all.
// Package s3 has the target for object stores.
package backup

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"filippo.io/age"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/dump"
)

const (
	formatVersion = 1
	headerName    = "pyro-backups.json"
	// The folders.
	filesFolder, backupsFolder, busyFolder = "files", "backups", "busy"
)

// header says what a target holds.
type header struct {
	Version int
	// Key is the age identity that all else is encrypted to, itself encrypted with the passphrase.
	Key []byte `json:",omitempty"`
}

// Repository is the backups in one target.
type Repository struct {
	target Target
	key    *age.X25519Identity // nil if nothing is encrypted
	// suffix ends the names of files, so that those of another key are never taken for these.
	suffix string

	// Guarded is noted in the backups that are taken, to say that their store asks for tokens.
	Guarded bool
}

// Open opens the backups in a target. The passphrase is empty unless they are encrypted.
func Open(ctx context.Context, target Target, passphrase string) (*Repository, error) {
	data, err := target.Get(ctx, headerName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound.Errorf("there are no backups here: %s is missing", headerName)
	} else if err != nil {
		return nil, err
	}
	var h header
	switch err := json.Unmarshal(data, &h, json.RejectUnknownMembers(true)); {
	case h.Version > formatVersion:
		return nil, fmt.Errorf("the backups have format %d, and this Pyro reads format %d: use a newer one", h.Version, formatVersion)
	case err != nil || h.Version != formatVersion:
		return nil, fault.Corrupt.Errorf("%s is damaged", headerName)
	case h.Key == nil && passphrase != "":
		return nil, fault.Invalid.Errorf("the backups here are not encrypted; leave out the passphrase, or use a new place")
	case h.Key == nil:
		return &Repository{target: target, suffix: ".seg"}, nil
	case passphrase == "":
		return nil, fault.Unauthenticated.Errorf("the backups are encrypted, and need their passphrase")
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err == nil {
		data, err = decrypt(h.Key, identity)
	}
	if err != nil {
		return nil, fault.Unauthenticated.Errorf("the passphrase is wrong, or %s is damaged", headerName)
	}
	key, err := age.ParseX25519Identity(string(data))
	if err != nil {
		return nil, err
	}
	return &Repository{target: target, key: key, suffix: "." + dump.Digest([]byte(key.Recipient().String()))[:8] + ".age"}, nil
}

// Create is Open, but first prepares a target that has no backups. With a passphrase, they will be encrypted.
func Create(ctx context.Context, target Target, passphrase string) (*Repository, error) {
	if r, err := Open(ctx, target, passphrase); !errors.Is(err, fault.NotFound) {
		return r, err
	} else if old, err := target.List(ctx, backupsFolder); err != nil {
		return nil, err
	} else if len(old) > 0 {
		return nil, fault.Corrupt.Errorf("there are backups here, but %s is missing", headerName)
	}
	h := header{Version: formatVersion}
	var err error
	if passphrase != "" {
		h.Key, err = newKey(passphrase)
	}
	data, encoding := json.Marshal(h)
	if err = errors.Join(err, encoding); err == nil {
		err = target.Put(ctx, headerName, data)
	}
	if err != nil {
		return nil, err
	}
	return Open(ctx, target, passphrase)
}

func newKey(passphrase string) ([]byte, error) {
	key, err := age.GenerateX25519Identity() //nolint:staticcheck // both halves stay behind the passphrase, so a quantum computer has no public key to work on
	if err != nil {
		return nil, err
	}
	lock, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, err
	}
	return encrypt([]byte(key.String()), lock)
}

func encrypt(data []byte, to age.Recipient) ([]byte, error) {
	out := bytes.NewBuffer(make([]byte, 0, len(data)+len(data)/1024+1024))
	w, err := age.Encrypt(out, to)
	if err != nil {
		return nil, err
	}
	_, err = w.Write(data)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func decrypt(data []byte, key age.Identity) ([]byte, error) {
	r, err := age.Decrypt(bytes.NewReader(data), key)
	if err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(make([]byte, 0, len(data)+bytes.MinRead))
	_, err = io.Copy(out, r)
	return out.Bytes(), err
}

func (r *Repository) put(ctx context.Context, name string, data []byte) (err error) {
	if r.key != nil {
		if data, err = encrypt(data, r.key.Recipient()); err != nil {
			return err
		}
	}
	return r.target.Put(ctx, name, data)
}

func (r *Repository) get(ctx context.Context, name string) ([]byte, error) {
	data, err := r.target.Get(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.NotFound.Errorf("the backups lack %s", name)
	} else if err != nil || r.key == nil {
		return data, err
	}
	if data, err = decrypt(data, r.key); err != nil {
		return nil, damaged(name)
	}
	return data, nil
}

func damaged(name string) error {
	return fault.Corrupt.Errorf("%s in the backups is damaged; once it is removed, later backups do without it", name)
}

func (r *Repository) fileName(digest string) string { return filesFolder + "/" + digest + r.suffix }

// fileSizes returns, by digest, how large each stored file is once it is decrypted.
func (r *Repository) fileSizes(ctx context.Context) (map[string]int64, error) {
	// age adds a header, whose size depends only on the key, and a tag to every chunk.
	const chunkBytes, tagBytes = 64 << 10, 16
	var header int64
	if r.key != nil {
		empty, err := encrypt(nil, r.key.Recipient())
		if err != nil {
			return nil, err
		}
		header = int64(len(empty)) - tagBytes
	}
	objects, err := r.target.List(ctx, filesFolder)
	sizes := make(map[string]int64, len(objects))
	for name, object := range objects {
		size := object.Size - header
		if r.key != nil {
			size -= (size + chunkBytes + tagBytes - 1) / (chunkBytes + tagBytes) * tagBytes
		}
		if digest, ok := strings.CutSuffix(name, r.suffix); ok {
			sizes[digest] = size
		}
	}
	return sizes, err
}

// file returns a segment file, once it has been verified.
func (r *Repository) file(ctx context.Context, digest string) ([]byte, error) {
	if strings.Trim(digest, "0123456789abcdef") != "" {
		return nil, fault.Corrupt.Errorf("%.80q is no digest", digest)
	}
	data, err := r.get(ctx, r.fileName(digest))
	if err == nil && dump.Digest(data) != digest {
		return nil, damaged(r.fileName(digest))
	}
	return data, err
}
