package migrate_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

func TestScanFindsEachFormAndShowsNone(t *testing.T) {
	t.Parallel()
	s := newSite(t, "CREATE TABLE clean AS SELECT md5(n::text) FROM generate_series(1, 500) n", "")
	scanner := must(migrate.NewScanner(t.Context(), canary, s.eng, s.cfg.Custody...))(t)
	scan := func() (database, dump []migrate.Finding) {
		return must(scanner.Database(t.Context(), s.cfg))(t),
			must(scanner.Stream(t.Context(), "dump", bytes.NewReader(pgtest.Dump(t, s.cfg.PostgresURL))))(t)
	}
	if database, dump := scan(); len(database)+len(dump) > 0 {
		t.Fatalf("a clean database has %+v and its dump %+v", database, dump)
	}

	var dataKey string
	check(t, enginetest.Parts(s.eng).Ring.Secrets(t.Context(), func(_ string, secret []byte) { dataKey = hex.EncodeToString(secret) }))
	kek := hex.EncodeToString(must(s.cfg.Custody[0].(*env.KEK).Secret(t.Context()))(t))
	plants := []struct{ form, sql string }{
		{"text", "'say ' || upper(c)"},
		{"text", "jsonb_build_object('k', ARRAY[c])"},
		{"stem", "to_tsvector('english', c)"},
		{"text in hex", "('x' || c)::bytea"},
		{"text in base64", "encode(('x' || c)::bytea, 'base64')"},
		{"text in base64", "encode((repeat('x', 50) || c)::bytea, 'base64')"}, // across a line break
		{"text in base64", "encode(c::bytea, 'base64')::bytea"},
		{"MD5 in hex", "md5(c)"},
		{"MD5 as a UUID", "md5(c)::uuid"},
		{"SHA-256 in hex", "sha256(c::bytea)"},
		{"SHA-256 in base64", "encode(sha256(c::bytea), 'base64')"},
		{"data key", "decode('" + dataKey + "', 'hex')"},
		{"KEK in base64", "encode(decode('" + kek + "', 'hex'), 'base64')"},
	}
	for i, plant := range plants {
		s.exec(fmt.Sprintf("CREATE TABLE t%d AS SELECT %s AS v FROM (VALUES ('%s')) v(c)", i, plant.sql, canary))
	}
	s.exec("CREATE TABLE " + canary + " AS SELECT '" + canary + "' AS v; SELECT lo_from_bytea(77, '" + canary + "')")

	database, dump := scan()
	has := func(findings []migrate.Finding, place, form string) bool {
		return slices.ContainsFunc(findings, func(f migrate.Finding) bool { return f.Place == place && strings.HasPrefix(f.Form, form) })
	}
	for i, plant := range plants {
		if !has(database, fmt.Sprintf("public.t%d.v", i), plant.form) || !has(dump, fmt.Sprintf("dump, table public.t%d", i), plant.form) {
			t.Errorf("%s was not found as %s in both the database and the dump", plant.sql, plant.form)
		}
	}
	if !has(database, "large object 77", "text") || !has(database, "(name withheld)", "text") {
		t.Errorf("the database has %+v", database)
	}
	for _, secret := range []string{canary[:8], dataKey, kek} {
		if strings.Contains(fmt.Sprint(database, dump), secret) {
			t.Error("a finding shows what was sought")
		}
	}

	_, err := scanner.Stream(t.Context(), "dump", bytes.NewReader(pgtest.Dump(t, s.cfg.PostgresURL, "--format=custom")))
	expectError(t, err, engine.ErrInvalid, "pg_restore")
	_, err = migrate.NewScanner(t.Context(), "short", nil)
	expectError(t, err, engine.ErrInvalid, "8 to")
}
