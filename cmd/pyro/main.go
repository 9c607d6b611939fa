// Pyro stores things that happened at a place and a time, and finds those in an area and a period.
//
// Run "pyro demo" to see it work, and "pyro help" for its commands.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // tables name their zones, and not every machine has the database
)

func main() {
	// With SIGPIPE ignored, a reader that leaves is a write error, and the store still closes.
	signal.Ignore(syscall.SIGPIPE)
	ends := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		ends = append(ends, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), ends...)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	os.Exit(run(ctx, newConsole(os.Stdin, os.Stdout, os.Stderr), os.Args[1:]))
}
