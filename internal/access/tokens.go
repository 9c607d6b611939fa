// Package access says who may do what: it keeps a data directory's tokens, and guards a store by them.
package access

import (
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

// Tokens is the tokens of a data directory, which the caller must hold. It is safe for concurrent use.
type Tokens struct {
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
	t, file := &Tokens{path: filepath.Join(dir, "tokens.json")}, tokenFile{}
	data, err := os.ReadFile(t.path)
	if errors.Is(err, fs.ErrNotExist) {
		t.use(nil)
		return t, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, fault.Corrupt.Errorf("%s is damaged: %w", t.path, err)
	}
	if file.Version != fileVersion {
		return nil, fmt.Errorf("%s has version %d, and this Pyro reads version %d", t.path, file.Version, fileVersion)
	}
	t.use(file.Tokens)
	return t, nil
}

func (t *Tokens) use(list []Token) {
	set := &tokenSet{list, map[string]*Token{}}
	for i := range list {
		set.byHash[list[i].Hash] = &list[i]
	}
	t.current.Store(set)
}

func (t *Tokens) save(list []Token) error {
	data, err := json.Marshal(tokenFile{fileVersion, list})
	if err == nil {
		err = private.WriteFile(t.path, data)
	}
	if err == nil {
		t.use(list)
	}
	return err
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
func (t *Tokens) Create(wanted *api.Token) (secret string, err error) {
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
	t.mu.Lock()
	defer t.mu.Unlock()
	if indexOfLive(t.stored(), token.Name) >= 0 {
		return "", fault.Exists.Errorf("there is already a token named %q", token.Name)
	}
	secret = secretPrefix + rand.Text()
	token.Hash, token.Created = hashOf(secret), time.Now().UTC().Truncate(time.Second)
	if err := t.save(append(t.stored(), token)); err != nil {
		return "", err
	}
	return secret, nil
}

// Revoke ends a token's rights.
func (t *Tokens) Revoke(name string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := t.stored()
	i := indexOfLive(list, name)
	if i < 0 {
		// The name is not repeated, since people paste the secret here by mistake.
		return fault.NotFound.Errorf("no token in use has that name")
	}
	list[i].Revoked = true
	return t.save(list)
}
