// Package testenv finds and runs the real servers that tests use.
package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// Find returns the path of a program. It looks in $SEALDEX_TOOLS/bin, .tools/bin at the top of the
// module, PATH, /usr/sbin and Debian's Postgres directories, newest first.
func Find(name string) (string, error) {
	var candidates []string
	if tools := os.Getenv("SEALDEX_TOOLS"); tools != "" {
		candidates = append(candidates, filepath.Join(tools, "bin", name))
	}
	for _, root := range moduleRoots() {
		candidates = append(candidates, filepath.Join(root, ".tools", "bin", name))
	}
	debian, _ := filepath.Glob(filepath.Join("/usr/lib/postgresql/*/bin", name))
	slices.Reverse(debian)
	for _, candidate := range slices.Concat(candidates, []string{name, "/usr/sbin/" + name}, debian) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s is not installed: %w", name, exec.ErrNotFound)
}

// moduleRoots lists the modules around the working directory, since bench is one inside another.
func moduleRoots() []string {
	var roots []string
	for dir, _ := os.Getwd(); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			roots = append(roots, dir)
		}
	}
	return roots
}

// Program returns the path of a program, and skips the test when it is not installed.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := Find(name)
	if err != nil {
		Skip(t, name)
	}
	return path
}

// Skip skips a test that needs the named suite's server, and adds the name to the file
// $SEALDEX_SKIPPED. Under CI=true the test fails instead.
func Skip(t testing.TB, suite string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed, and CI may skip no suite", suite)
	}
	if path := os.Getenv("SEALDEX_SKIPPED"); path != "" {
		list, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
		if err != nil {
			t.Fatal(err)
		}
		defer list.Close()
		fmt.Fprintln(list, suite)
	}
	t.Skipf("%s is not installed", suite)
}

// FreePort returns a port of 127.0.0.1 that nothing was listening on.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := FindPort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

// FindPort is FreePort outside a test.
func FindPort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}
