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
	} {
		_, err := config.Load(t.Context(), write(t, document), custody.Mux{"env": env.Open})
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", document, err)
		}
	}
}
