package guard_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
)

func TestVerifyCallsOnlyDamageCorrupt(t *testing.T) {
	declared := notes("id")
	table := declared.Tables["notes"]
	table.Index = &schema.Index{Corpus: "notes", Namespace: "slug", Text: []string{"body"}}
	declared.Tables["notes"] = table
	h := newHost(t, notesDDL, declared)
	h.add(1)
	reader := h.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{{Namespaces: []string{"1"}}}})
	for range 2 {
		Must(reader.Index("1", "notes").Search(t.Context(), search.Query{Text: "body"}))(t)
	}

	h.exec(`UPDATE notes SET slug = NULL`)
	report, err := h.Verify(t.Context(), engine.VerifyOptions{})
	if !errors.Is(err, engine.ErrCorrupt) || strings.Contains(err.Error(), "corrupt") || report.Purposes["sealdex.audit"].Opened != 2 {
		t.Errorf("with a row that is in no index: %+v, %v", report, err)
	}

	h.exec(`UPDATE sealdex.events SET actor = 'ben' WHERE seq = (SELECT min(seq) FROM sealdex.events WHERE actor = 'ann')`)
	report, err = h.Verify(t.Context(), engine.VerifyOptions{})
	if events := report.Purposes["sealdex.audit"]; err == nil || !strings.HasPrefix(err.Error(), "corrupt: audit events") || events.Opened != 1 || len(events.Corrupt) != 1 {
		t.Errorf("with an event that was changed: %+v, %v", report, err)
	}
}
