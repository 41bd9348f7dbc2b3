package postgres_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/postgres"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func (h *host) wantCell(id string, want store.Cell) {
	h.Helper()
	if got := h.get("a", id)[0].Host.Text[0]; !reflect.DeepEqual(got, want) {
		h.Fatalf("row %s holds %q; want %q", id, got, want)
	}
}

func (h *host) conversionSQL(converting bool) string {
	h.Helper()
	script, err := h.ConversionSQL(h.Context(), "messages", converting)
	h.must(err)
	return script
}

func TestPlaintextIsReadOnlyDuringAConversion(t *testing.T) {
	h := newHost(t, `CREATE TABLE messages (id int PRIMARY KEY, body text); INSERT INTO messages VALUES (1, 'one'), (2, ''), (3, NULL)`,
		tracked("messages", []string{"id"}, schema.Index{Namespace: "'a'"}))
	h.wantProblems(0)
	_, err := h.Changes(t.Context(), in("a"), store.Cursor{})
	wantKind(t, err, base.ErrNotInitialised)
	listed, err := h.List(t.Context())
	if h.must(err); len(listed) != 0 {
		t.Fatalf("listed %v before the table is tracked", listed)
	}

	begin := h.conversionSQL(true)
	h.exec(`ALTER TABLE messages ADD sealed bytea;` + begin)
	h.wantProblems(0)
	h.wantCell("1", store.Cell{Plain: []byte("one")})
	h.wantCell("2", store.Cell{Plain: []byte{}})
	h.wantCell("3", store.Cell{})

	a := h.follow("a")
	h.exec(begin)
	h.must(postgres.Upgrade(t.Context(), h.cfg))
	h.exec(`UPDATE messages SET body = 'edited' WHERE id = 2; UPDATE messages SET sealed = 'envelope' WHERE id = 1`)
	a.want(ids("1", "2"), ids("1", "2"))
	h.wantCell("1", store.Cell{Envelope: []byte("envelope")})
	h.wantCell("2", store.Cell{Plain: []byte("edited")})

	h.exec(h.conversionSQL(false))
	h.wantCell("2", store.Cell{})
	h.exec(`UPDATE messages SET body = 'planted'`)
	a.want(nil, nil)

	h.exec(`UPDATE sealdex.tracked_tables SET conversion = 'not the marker'`)
	_, err = h.Get(t.Context(), in("a"), ids("2"))
	wantKind(t, err, base.ErrCorrupt)
	h.wantProblems(1)

	h.exec(begin)
	a.wantNewGeneration()
	h.exec(h.conversionSQL(false) + `ALTER TABLE messages DROP body; INSERT INTO messages VALUES (4, 'envelope')`)
	a.want(ids("4"), ids("4"))
	h.wantProblems(0)
}

func TestPlainBytes(t *testing.T) {
	url := pgtest.Database(t)
	pool := pgtest.Pool(t, url)
	vector := []byte{0, 0, 0x80, 0x3f, 0, 0, 0x20, 0xc0}
	for value, want := range map[string][]byte{
		`'é'::text`: []byte("é"), `''::varchar`: {}, `NULL::text`: nil, `'\x00ff'::bytea`: {0, 0xff},
		`'{"b": 1,"a":2}'::json`: []byte(`{"b": 1,"a":2}`), `'{"b": 1,"a":2}'::jsonb`: []byte(`{"a": 2, "b": 1}`),
		`ARRAY['a,b', NULL]`: []byte(`["a,b",null]`), `'2026-01-02'::date`: []byte("2026-01-02"),
		`'{1,-2.5}'::real[]`: vector, `'{}'::real[]`: {}, `NULL::real[]`: nil, `'[1,-2.5]'::vector`: vector,
		`'{1,NULL}'::real[]`: []byte("refused"), `'{{1},{2}}'::real[]`: []byte("refused"),
	} {
		t.Run(value, func(t *testing.T) {
			h := &host{T: t, pool: pool}
			if value == `'[1,-2.5]'::vector` {
				pgtest.NeedVector(t, url)
			}
			h.exec(`DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT ` + value + ` AS v`)
			table, err := catalog.Describe(t.Context(), pool, "t")
			h.must(err)
			var raw []byte
			h.must(pool.QueryRow(t.Context(), "SELECT "+table.Column("v").PlainSQL("t")+" FROM t").Scan(&raw))
			got, err := table.Column("v").Plain(raw)
			if errors.Is(err, base.ErrInvalid) {
				got = []byte("refused")
			}
			if !bytes.Equal(got, want) || (got == nil) != (want == nil) {
				t.Fatalf("%q; want %q", got, want)
			}
		})
	}
}
