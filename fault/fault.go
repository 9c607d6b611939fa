// Package fault sorts Pyro's errors into kinds that a program can act on.
// Test for one with errors.Is(err, fault.NotFound).
package fault

import "fmt"

// Kind is a class of error.
type Kind string

// The kinds of error.
const (
	Invalid  Kind = "invalid input"   // the request is wrong, and nothing was changed
	Limit    Kind = "limit exceeded"  // the request is past a stated limit, and nothing was changed
	NotFound Kind = "not found"       // no such table or column
	Exists   Kind = "already exists"  // the name is taken
	Corrupt  Kind = "damaged data"    // a stored file is not what was written
	NoSpace  Kind = "disk full"       // free space is below the reserve
	Locked   Kind = "directory taken" // another program holds the data directory
	Closed   Kind = "store closed"    // the store was used after Close

	Unauthenticated Kind = "no valid token"    // the server needs a token, and got none that is in use
	Denied          Kind = "permission denied" // the token lacks a right
	Unavailable     Kind = "unavailable"       // the server cannot be reached; a write may or may not have happened
	NoMajority      Kind = "no majority"       // too few replicas of a shard are up; such an error is Unavailable too
	Aborted         Kind = "aborted"           // the query was killed or left unread, or the write lost to another owner of its retry key
)

func (k Kind) Error() string { return string(k) }

// Errorf formats an error of this kind. The kind's own text is not part of the message.
func (k Kind) Errorf(format string, args ...any) error {
	return &kindError{kind: k, cause: fmt.Errorf(format, args...)}
}

type kindError struct {
	kind  Kind
	cause error
}

func (e *kindError) Error() string   { return e.cause.Error() }
func (e *kindError) Unwrap() []error { return []error{e.kind, e.cause} }
