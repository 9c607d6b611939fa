//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// stopGently sends a child one SIGTERM when its context ends. The child gets a process group
// of its own, since the terminal's Ctrl-C would be a second signal, and end it at once.
func stopGently(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
}
