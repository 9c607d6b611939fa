package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnATerminal(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "a.csv")
	if err := os.WriteFile(file, []byte("time,lon,lat,note\n2024-02-13,1,2,\x1b[31mred\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var out, messages, screen strings.Builder
	c := &console{out: &out, messages: &messages, screen: &screen, outIsTerminal: true}
	if status := run(t.Context(), c, []string{"--dir", dir + "/data", "import", "t", file}); status != 0 || !strings.Contains(screen.String(), "merging") {
		t.Fatalf("status %d, progress %q, messages %q", status, &screen, &messages)
	}
	run(t.Context(), c, []string{"--dir", dir + "/data", "query", "t", "--select", "lon,note"})
	if want := "lon  note\n  1  \\u001b[31mred\n"; out.String() != want {
		t.Errorf("got %q, want %q", &out, want)
	}
}
