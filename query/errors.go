package query

import (
	"fmt"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// UnknownTableError is the fault.NotFound of a table. Its message lists the tables that there are.
type UnknownTableError struct {
	Name  string
	Known []string
}

func (e *UnknownTableError) Error() string {
	if len(e.Known) == 0 {
		return fmt.Sprintf("there is no table %.80q", e.Name)
	}
	return fmt.Sprintf("there is no table %.80q; the tables are %s", e.Name, table.ListNames(e.Known))
}

func (e *UnknownTableError) Unwrap() error { return fault.NotFound }
