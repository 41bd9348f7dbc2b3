package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sealdex/sealdex/custody/env"
)

// setCustody replaces the custody list of the script's configuration.
func setCustody(ts *testscript.TestScript, _ bool, urls []string) {
	list := `custody = ["` + strings.Join(urls, `", "`) + `"]`
	config := regexp.MustCompile(`(?m)^custody = .*$`).ReplaceAllLiteralString(ts.ReadFile(defaultConfig), list)
	ts.Check(os.WriteFile(ts.MkAbs(defaultConfig), []byte(config), 0o600))
}

// A script cannot carry a key's ID from one command to the next.
func TestRetireTakesAnIDFromTheList(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("SEALDEX_KEK", env.Generate())
	run := func(args ...string) string {
		status, stdout, stderr := sealdex(t, "", args...)
		if status != 0 {
			t.Fatalf("%s: %s", args, stderr)
		}
		return stdout
	}
	active := func() string {
		return regexp.MustCompile(`"id":"([^"]+)","class":"content","status":"active"`).FindStringSubmatch(run("keys", "list", "--json"))[1]
	}
	run("init", "--custody", "env:SEALDEX_KEK")
	old := active()
	if shown := run("keys", "retire", old); !strings.Contains(shown, "retired  "+old) || active() == old {
		t.Errorf("it printed %q", shown)
	}
	if status, _, stderr := sealdex(t, "", "keys", "retire", "content"); status == 0 || !strings.Contains(stderr, "is a UUID") {
		t.Errorf("for a class's name: %q", stderr)
	}
}
