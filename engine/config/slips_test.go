package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/config"
)

func TestASlipInTypingOrPastingIsNamed(t *testing.T) {
	for document, want := range map[string]string{
		strings.ReplaceAll(head, "\n", "\r"):           "carriage return",
		"```toml\n" + head + "```\n":                   "Markdown fence",
		head + "[store]\ndir = “data”":                 "curly",
		head + "[store]\ndir =\u00a0'data'":            "no-break",
		head + "[store]\ndir\u00a0= 'data'":            "no-break",
		head + "[store]\n" + `dir = "C:\temp\new"`:     "single quotes",
		head + "[store]\n" + `backup_retention = "6m"`: "minutes",
		head + "store.dir = 'a'\n[store]":              "line 4: table store already exists as defined by a dotted key; TOML defines each",
		head + "[table.a]\n[table.a]":                  "merge this with the earlier one",
		head + "instance = 'b'":                        "merge this with the earlier one",
	} {
		_, err := config.Load(t.Context(), write(t, document), custody.Mux{"env": env.Open})
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", document, err)
		}
	}
}
