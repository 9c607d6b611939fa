// Package access says who may do what: it keeps a data directory's tokens, and guards a store by them.
package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/private"
	"github.com/pyro/pyro/table"
)

// AllTables stands for every table in a token's rights.
const AllTables = "*"

const fileVersion, secretPrefix = 1, "pyro_"

// Token is a stored token: a name and its rights, by table. Admin includes write, and write includes read.
type Token struct {
	Name               string
	Read, Write, Admin []string
	Created            time.Time
	// A revoked token stays, so that revoking the last one does not open the server to all.
	Revoked bool
	// Hash is the secret's SHA-256. A secret has 130 random bits, so it needs no slow hash.
	Hash string
}

type tokenFile struct {
	Version int
	Tokens  []Token
}

// Tokens is the tokens of a data directory, which the caller must hold, or of a cluster. It is safe for concurrent use.
type Tokens struct {
	// Change replaces the stored tokens by what its argument makes of the newest, and has [Tokens.Use] called.
	// By default they are in the directory. It may be replaced before the first change.
	Change func(ctx context.Context, change func([]byte) ([]byte, error)) error

	path    string
	mu      sync.Mutex // held to change the file
	current atomic.Pointer[tokenSet]
}

type tokenSet struct {
	list   []Token
	byHash map[string]*Token
}

func hashOf(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Load reads a data directory's tokens.
func Load(dir string) (*Tokens, error) {
	t := &Tokens{path: filepath.Join(dir, "tokens.json")}
	t.Change = t.changeFile
	data, err := os.ReadFile(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		data, err = encode(nil)
	}
	if err == nil {
		err = t.Use(data)
	}
	return t, err
}

func encode(list []Token) ([]byte, error) { return json.Marshal(tokenFile{fileVersion, list}) }

func (t *Tokens) decode(data []byte) ([]Token, error) {
	var file tokenFile
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fault.Corrupt.Errorf("%s is damaged: %w", t.path, err)
	}
	if file.Version != fileVersion {
		return nil, fmt.Errorf("%s has version %d, and this Pyro reads version %d", t.path, file.Version, fileVersion)
	}
	return file.Tokens, nil
}

// Encode returns the tokens as they are stored.
func (t *Tokens) Encode() ([]byte, error) { return encode(t.stored()) }

// Use puts stored tokens in force.
func (t *Tokens) Use(data []byte) error {
	list, err := t.decode(data)
	if err != nil {
		return err
	}
	set := &tokenSet{list, map[string]*Token{}}
	for i := range list {
		set.byHash[list[i].Hash] = &list[i]
	}
	t.current.Store(set)
	return nil
}

func (t *Tokens) changeFile(_ context.Context, change func([]byte) ([]byte, error)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	data, err := t.Encode()
	if err == nil {
		data, err = change(data)
	}
	if err == nil {
		err = private.WriteFile(t.path, data)
	}
	if err != nil {
		return err
	}
	return t.Use(data)
}

func (t *Tokens) edit(ctx context.Context, edit func([]Token) ([]Token, error)) error {
	return t.Change(ctx, func(data []byte) ([]byte, error) {
		list, err := t.decode(data)
		if err == nil {
			list, err = edit(list)
		}
		if err != nil {
			return nil, err
		}
		return encode(list)
	})
}

// List describes all tokens, oldest first.
func (t *Tokens) List() (list []*api.Token) {
	for _, token := range t.stored() {
		list = append(list, &api.Token{
			Name: token.Name, Read: token.Read, Write: token.Write, Admin: token.Admin,
			Created: timestamppb.New(token.Created), Revoked: token.Revoked,
		})
	}
	return list
}

func (t *Tokens) stored() []Token { return slices.Clone(t.current.Load().list) }

func indexOfLive(list []Token, name string) int {
	return slices.IndexFunc(list, func(token Token) bool { return !token.Revoked && table.SameName(token.Name, name) })
}

// Create stores a token of this name and these rights, and returns its secret.
func (t *Tokens) Create(ctx context.Context, wanted *api.Token) (secret string, err error) {
	token := Token{Name: wanted.Name, Read: wanted.Read, Write: wanted.Write, Admin: wanted.Admin}
	tables := slices.Concat(token.Read, token.Write, token.Admin)
	if len(tables) == 0 {
		return "", fault.Invalid.Errorf("a token needs a right to read, write or administer some table")
	}
	if strings.HasPrefix(token.Name, secretPrefix) && len(token.Name) > 24 {
		return "", fault.Invalid.Errorf("that name looks like a secret, and names are logged and listed")
	}
	if i := slices.IndexFunc(tables, func(name string) bool { return name != AllTables && strings.Contains(name, AllTables) }); i >= 0 {
		return "", fault.Invalid.Errorf("%q is no pattern: name each table, or give '*' for all", tables[i])
	}
	err = table.CheckName("token", token.Name)
	for i := 0; i < len(tables) && err == nil; i++ {
		err = table.CheckName("table", tables[i])
	}
	if err != nil {
		return "", err
	}
	secret = secretPrefix + rand.Text()
	token.Hash, token.Created = hashOf(secret), time.Now().UTC().Truncate(time.Second)
	err = t.edit(ctx, func(list []Token) ([]Token, error) {
		if indexOfLive(list, token.Name) >= 0 {
			return nil, fault.Exists.Errorf("there is already a token named %q", token.Name)
		}
		return append(list, token), nil
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// Require has every caller show a token, though there may be none to show, by storing a revoked one.
func (t *Tokens) Require(ctx context.Context, name string) error {
	return t.edit(ctx, func(list []Token) ([]Token, error) {
		return append(list, Token{Name: name, Created: time.Now().UTC().Truncate(time.Second), Revoked: true}), nil
	})
}

// Revoke ends a token's rights.
func (t *Tokens) Revoke(ctx context.Context, name string) error {
	return t.edit(ctx, func(list []Token) ([]Token, error) {
		i := indexOfLive(list, name)
		if i < 0 {
			// The name is not repeated, since people paste the secret here by mistake.
			return nil, fault.NotFound.Errorf("no token in use has that name")
		}
		list[i].Revoked = true
		return list, nil
	})
}
