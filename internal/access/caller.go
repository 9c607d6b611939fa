package access

import (
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// Right is what a call needs.
type Right uint8

// Each right includes those before it.
const (
	Read Right = iota
	Write
	Admin
)

func (r Right) String() string { return [...]string{"read", "write", "admin"}[r] }

// Caller is whoever showed a secret. Their rights are looked up at each use, so a revocation
// holds at once, on open connections too.
type Caller struct {
	tokens *Tokens // nil for the owner
	hash   string
}

// Owner is a caller who has the data directory itself, and so every right.
func Owner() Caller { return Caller{} }

// Caller returns the caller who showed a secret, or none if that is empty.
func (t *Tokens) Caller(secret string) Caller {
	if secret == "" {
		return Caller{tokens: t}
	}
	return Caller{t, hashOf(secret)}
}

var (
	owner  = &Token{Name: "(owner)", Admin: []string{AllTables}}
	anyone = &Token{Name: "(no token)", Admin: []string{AllTables}}
)

// Token returns the caller's token, or why they have none. Until a first token is made, anyone may do all.
func (c Caller) Token() (*Token, error) {
	if c.tokens == nil {
		return owner, nil
	}
	set := c.tokens.current.Load()
	switch token := set.byHash[c.hash]; {
	case len(set.list) == 0:
		return anyone, nil
	case c.hash == "":
		return nil, fault.Unauthenticated.Errorf("this server needs a token")
	case token == nil:
		return nil, fault.Unauthenticated.Errorf("this server does not know the token")
	case token.Revoked:
		return nil, fault.Unauthenticated.Errorf("the token was revoked")
	default:
		return token, nil
	}
}

// Check says why the caller lacks a right on a table.
func (c Caller) Check(right Right, name string) error {
	token, err := c.Token()
	if err != nil {
		return err
	}
	covers := func(granted string) bool { return granted == AllTables || table.SameName(granted, name) }
	for _, granted := range [][]string{token.Read, token.Write, token.Admin}[right:] {
		if slices.ContainsFunc(granted, covers) {
			return nil
		}
	}
	return fault.Denied.Errorf("token %q lacks the %s right on %.80q", token.Name, right, name)
}

// CheckAny says why the caller has a right on no table at all.
func (c Caller) CheckAny(right Right) error {
	token, err := c.Token()
	if err == nil && len(slices.Concat([][]string{token.Read, token.Write, token.Admin}[right:]...)) == 0 {
		err = fault.Denied.Errorf("token %q lacks the %s right on every table", token.Name, right)
	}
	return err
}
