//go:build !unix

package main

import "os/exec"

// stopGently leaves the child to be killed, as there is no signal to send. Nothing that was stored is lost.
func stopGently(*exec.Cmd) {}
