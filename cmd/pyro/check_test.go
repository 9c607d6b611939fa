package main

import (
	"io"
	"testing"

	"github.com/pyro/pyro/fault"
)

func TestAnIncompleteCheckDoesNotReadAsDamage(t *testing.T) {
	for problem, want := range map[error]string{fault.Aborted: "1 table could not be checked in full", fault.Corrupt: "1 table failed the check"} {
		v := verdicts{out: io.Discard}
		v.tell("t", problem)
		if err := v.outcome("table"); err == nil || err.Error() != want {
			t.Errorf("%v gives %v, want %q", problem, err, want)
		}
	}
}
