package hosttest

import (
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// Build compiles a program, given as a package or a file, and returns its path.
func Build(t testing.TB, source string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "program")
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", program}
	// Built as the test was, it has nothing left to compile but itself.
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	Run(t, "", nil, "go", append(args, source)...)
	return program
}

// Run runs a program in a folder, with some variables added, and returns its standard output.
func Run(t testing.TB, dir string, variables []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	// The race detector otherwise waits a second before each exit.
	cmd.Env = slices.Concat(cmd.Environ(), []string{"GORACE=atexit_sleep_ms=0"}, variables)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", filepath.Base(program), args, err, out, &stderr)
	}
	return string(out)
}
