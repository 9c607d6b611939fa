package statement

import (
	"context"
	"errors"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
)

// These kinds are their own SQLSTATE codes.
const (
	syntaxError        fault.Kind = "42601"
	undefinedColumn    fault.Kind = "42703"
	ambiguousColumn    fault.Kind = "42702"
	undefinedFunction  fault.Kind = "42883"
	undefinedParameter fault.Kind = "42P02"
	undefinedSetting   fault.Kind = "42704"
	groupingError      fault.Kind = "42803"
	typeMismatch       fault.Kind = "42804"
	readOnly           fault.Kind = "25006"
	cannotUndo         fault.Kind = "25001"
)

var states = []struct {
	kind error
	code string
}{
	{sql.Unsupported, "0A000"}, {sqltype.Malformed, "22P02"}, {context.Canceled, "57014"}, {context.DeadlineExceeded, "57014"}, {fault.Aborted, "57014"},
	{fault.NotFound, "42P01"}, {fault.Exists, "42P07"}, {fault.Denied, "42501"}, {fault.Unauthenticated, "28P01"}, {fault.Limit, "54000"},
	{fault.NoSpace, "53100"}, {fault.Corrupt, "XX001"}, {fault.Unavailable, "57P03"}, {fault.Closed, "57P01"}, {fault.Invalid, "22023"},
}

// State returns the SQLSTATE code of an error.
func State(err error) string {
	for _, kind := range []fault.Kind{syntaxError, undefinedColumn, ambiguousColumn, undefinedFunction, undefinedParameter, undefinedSetting, groupingError, typeMismatch, readOnly, cannotUndo} {
		if errors.Is(err, kind) {
			return string(kind)
		}
	}
	// Only their kinds and texts come back from other servers.
	if text := err.Error(); strings.HasPrefix(text, "division by zero") {
		return "22012"
	} else if strings.HasPrefix(text, "integer overflow") {
		return "22003"
	}
	for _, s := range states {
		if errors.Is(err, s.kind) {
			return s.code
		}
	}
	return "XX000"
}

func asSyntaxError(err error) error {
	if errors.Is(err, fault.Invalid) {
		return syntaxError.Errorf("%w", err)
	}
	return err
}

type shortened struct{ error }

func (e shortened) Unwrap() error { return e.error }

func (e shortened) Error() string {
	first, _, _ := strings.Cut(e.error.Error(), "\n  ")
	return first
}

// withoutPlace drops the lines that point into a query's expression, which the user did not write.
func withoutPlace(err error) error {
	if err == nil {
		return nil
	}
	return shortened{err}
}
