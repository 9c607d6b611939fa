package main

import (
	"strings"
	"testing"

	"github.com/pyro/pyro/query"
)

func TestSizeOfRowsInTheLog(t *testing.T) {
	if got := describeSize(query.TableInfo{Rows: 3}); !strings.Contains(got, "in the log") {
		t.Errorf("got %q", got)
	}
}
