package main

import (
	"os"
	"regexp"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// setCustody replaces the custody list of the script's configuration.
func setCustody(ts *testscript.TestScript, _ bool, urls []string) {
	list := `custody = ["` + strings.Join(urls, `", "`) + `"]`
	config := regexp.MustCompile(`(?m)^custody = .*$`).ReplaceAllLiteralString(ts.ReadFile(defaultConfig), list)
	ts.Check(os.WriteFile(ts.MkAbs(defaultConfig), []byte(config), 0o600))
}
