// Command sealdex creates, fills, searches and looks after a Sealdex instance.
// Run "sealdex demo" to see it work, and "sealdex help" for the rest.
package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	// A closed pipe is then an error from Write, and the store still closes properly.
	signal.Ignore(syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second interrupt ends the process at once
	os.Exit(newApp(os.Stdin, os.Stdout, os.Stderr).run(ctx, os.Args[1:]))
}

// run executes one command line, and returns the exit status.
func (a *app) run(ctx context.Context, args []string) int {
	err := a.execute(ctx, args)
	if err == nil {
		err = a.stdout.err
	}
	switch _, misused := errors.AsType[usageError](err); {
	case err == nil, errors.Is(err, errOutputClosed):
		return 0
	case ctx.Err() != nil:
		a.notef("sealdex: %s\n", strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"))
		return exitInterrupted
	case misused:
		a.notef("sealdex: %v\nRun `%s --help` for usage.\n", err, a.command.CommandPath())
		return exitUsage
	}
	a.notef("sealdex: %v\n", err)
	return exitFailure
}
