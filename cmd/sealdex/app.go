package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sealdex/sealdex/engine"
)

const (
	defaultConfig    = "sealdex.toml"
	defaultNamespace = "default"
	defaultCorpus    = "messages"
)

// app is what the commands share: the streams, and the flags that they have in common.
type app struct {
	stdin  io.Reader
	stdout *output
	stderr io.Writer

	command           *cobra.Command // once it has started
	config            engine.Config  // once the engine is open
	configPath        string
	namespace, corpus string
	json              bool
}

func newApp(stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{
		stdin: stdin, stdout: &output{to: stdout}, stderr: stderr,
		configPath: cmp.Or(os.Getenv("SEALDEX_CONFIG"), defaultConfig),
	}
}

// given reports whether the command line set a flag.
func (a *app) given(flag string) bool { return a.command.Flags().Changed(flag) }

// confirm asks the operator to type answer before something that cannot be undone. Without a
// terminal it refuses, and names the flag that stands for the answer.
func (a *app) confirm(ctx context.Context, warning, answer, flag string) error {
	if !isTerminal(a.stdin) {
		return usagef("%s To go ahead, add %s.", warning, flag)
	}
	a.notef("%s\nTo go ahead, type %s: ", warning, oneLine(answer))
	typed := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // the end of input is a no
		typed <- strings.TrimSpace(line)
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case line := <-typed:
		if line != answer {
			return errors.New("that does not match, so nothing was changed")
		}
		return nil
	}
}

// afterInterrupt returns a context for the little that must still be done once ctx is cancelled.
func afterInterrupt(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
}
