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

func TestLanguageIsANameOrAList(t *testing.T) {
	const section = head + "[corpus.chat]\nthread = \"room\"\nlanguage = "
	for value, want := range map[string]string{`"german"`: "german", `["german"]`: "german", `["english", "russian"]`: "english,russian"} {
		if got := load(t, write(t, section+value)).Schema.Corpora["chat"]; got.Language != want || got.Thread != "room" {
			t.Errorf("%s gave %+v; want the language %s", value, got, want)
		}
	}
	for _, value := range []string{`[]`, `["english", 1]`, `[""]`, `true`, `{ first = "english" }`} {
		_, err := config.Load(t.Context(), write(t, section+value), custody.Mux{"env": env.Open})
		if !errors.Is(err, engine.ErrInvalid) || !strings.Contains(err.Error(), "corpus.chat.language") {
			t.Errorf("%s gave %v; want an error that names the setting", value, err)
		}
	}
}
