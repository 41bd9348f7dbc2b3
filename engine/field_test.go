package engine_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

func noteBodies(t *testing.T) (*engine.Engine, *engine.Field) {
	eng := enginetest.Create(t, withPurposes(enginetest.Embedded(t)))
	return eng, must(eng.Field("notes.body"))(t)
}

func ciphertext(t *testing.T, envelope []byte) (c engine.Ciphertext) {
	check(t, c.Scan(envelope))
	return c
}

func TestNullAndEmptyStayDistinct(t *testing.T) {
	_, field := noteBodies(t)
	for _, value := range [][]byte{nil, {}, []byte("text")} {
		sealed := must(field.Seal(t.Context(), engine.Key(1), value))(t)
		var carried engine.Ciphertext
		check(t, json.Unmarshal(must(json.Marshal(sealed))(t), &carried))
		opened := must(field.Open(t.Context(), engine.Key(1), carried))(t)
		if sealed.IsNull() != (value == nil) || (opened == nil) != (value == nil) || !bytes.Equal(opened, value) {
			t.Errorf("%#v became %v and then %#v", value, sealed, opened)
		}
	}
	wantKind(t, failure(field.Open(t.Context(), engine.Key(1), ciphertext(t, []byte{}))), engine.ErrCorrupt)
}

func TestAnEnvelopeOpensOnlyUnchangedAndInItsPlace(t *testing.T) {
	eng, field := noteBodies(t)
	key := engine.Key("row", 1)
	sealed := must(field.Seal(t.Context(), key, []byte("value")))(t)

	for i := range sealed.Bytes() {
		changed := bytes.Clone(sealed.Bytes())
		changed[i] ^= 1
		wantKind(t, failure(field.Open(t.Context(), key, ciphertext(t, changed))), engine.ErrCorrupt)
		wantKind(t, failure(field.OpenOr(t.Context(), key, ciphertext(t, sealed.Bytes()[:i]), []byte("old"))), engine.ErrCorrupt)
	}
	for _, other := range []engine.RecordKey{engine.Key("row", 2), engine.Key("row"), engine.Key("row1"), engine.Key("row", 1, "")} {
		wantKind(t, failure(field.Open(t.Context(), other, sealed)), engine.ErrCorrupt)
	}
	wantKind(t, failure(must(eng.Field("notes.title"))(t).Open(t.Context(), key, sealed)), engine.ErrCorrupt)
	_, elsewhere := noteBodies(t)
	wantKind(t, failure(elsewhere.Open(t.Context(), key, sealed)), engine.ErrCorrupt)

	batch := []engine.SealedValue{{Key: key, Sealed: sealed}, {Key: engine.Key("moved"), Sealed: sealed}}
	if values, err := field.OpenAll(t.Context(), batch); values != nil || !strings.Contains(err.Error(), "moved") {
		t.Fatalf("a batch with a moved envelope gave %q, %v", values, err)
	}
}

func TestRecordKeysAreCanonical(t *testing.T) {
	type accountID int16
	id := uuid.MustParse("0190F3A2-7C4E-7D21-9B55-3F2A6C1D8E90")
	_, field := noteBodies(t)
	for text, parts := range map[string][]any{
		"-42":                                  {-42, int64(-42), accountID(-42), sql.NullInt32{Int32: -42, Valid: true}},
		"18446744073709551615":                 {uint64(math.MaxUint64)},
		"0190f3a2-7c4e-7d21-9b55-3f2a6c1d8e90": {id, &id, [16]byte(id), pgtype.UUID{Bytes: id, Valid: true}},
		"00ff":                                 {[]byte{0, 255}},
	} {
		sealed := must(field.Seal(t.Context(), engine.Key("part", text), []byte("value")))(t)
		for _, part := range parts {
			if _, err := field.Open(t.Context(), engine.Key("part", part), sealed); err != nil {
				t.Errorf("a %T does not agree with the text %s: %v", part, text, err)
			}
		}
	}

	refused := []engine.RecordKey{{}, engine.Key(), engine.Key(strings.Repeat("k", limit.RecordKey+1))}
	for _, part := range []any{nil, (*uuid.UUID)(nil), []byte(nil), pgtype.UUID{}, 1.0, time.Now(), sql.NullTime{Valid: true}, true, "a\x00b"} {
		refused = append(refused, engine.Key(1, part))
	}
	for _, key := range refused {
		wantKind(t, failure(field.Seal(t.Context(), key, []byte("value"))), engine.ErrInvalid)
	}
}

func TestTheLargestValueIsSealedAndALargerRefused(t *testing.T) {
	_, field := noteBodies(t)
	value := make([]byte, limit.SealedValue+1)
	wantKind(t, failure(field.Seal(t.Context(), engine.Key(1), value)), engine.ErrInvalid)
	sealed := must(field.Seal(t.Context(), engine.Key(1), value[1:]))(t)
	if n := len(must(field.Open(t.Context(), engine.Key(1), sealed))(t)); n != 64<<20 {
		t.Fatalf("%d bytes came back", n)
	}
}

func TestSealAndOpenAllocateOnlyTheirResult(t *testing.T) {
	_, field := noteBodies(t)
	ctx, key, value := t.Context(), engine.Key(uuid.New()), make([]byte, 1024)
	// Counted apart: the race detector empties pools at random, which adds half an allocation to each.
	var sealed engine.Ciphertext
	for range 4000 { // until a lease outlasts the count, since renewing one allocates
		sealed, _ = field.Seal(ctx, key, value)
	}
	seals := testing.AllocsPerRun(1000, func() { sealed, _ = field.Seal(ctx, key, value) })
	opens := testing.AllocsPerRun(1000, func() { value, _ = field.Open(ctx, key, sealed) })
	if seals != 1 || opens != 1 || len(value) != 1024 {
		t.Fatalf("%v allocations to seal and %v to open %d bytes", seals, opens, len(value))
	}
}

func TestVectorsAreCheckedAndComeBackExactly(t *testing.T) {
	_, field := noteBodies(t)
	v := []float32{0.1, -3e30, 1e-40}
	sealed := must(field.SealVector(t.Context(), engine.Key(1), v))(t)
	if got := must(field.OpenVector(t.Context(), engine.Key(1), sealed))(t); !slices.Equal(got, v) {
		t.Fatalf("got %v", got)
	}
	for _, bad := range [][]float32{{}, {0, 0}, {1, float32(math.NaN())}} {
		wantKind(t, failure(field.SealVector(t.Context(), engine.Key(1), bad)), engine.ErrInvalid)
	}
}

func TestBlindTokensDependOnValuePurposeAndInstanceOnly(t *testing.T) {
	cfg := withPurposes(enginetest.Embedded(t))
	eng := enginetest.Create(t, cfg)
	token := func(eng *engine.Engine, purpose, value string) string {
		return string(must(eng.Blind(t.Context(), purpose, []byte(value)))(t))
	}
	first := token(eng, "notes.hash", "value")
	other, _ := noteBodies(t)
	for _, different := range []string{token(eng, "notes.hash", "Value"), token(eng, "users.email", "value"), token(other, "notes.hash", "value")} {
		if different == first {
			t.Fatal("two tokens that must differ are equal")
		}
	}
	check(t, eng.Close())
	if eng = enginetest.Open(t, cfg); token(eng, "notes.hash", "value") != first {
		t.Fatal("a token changed across a restart")
	}

	for _, purpose := range []string{"notes.body", "undeclared", "sealdex.query"} {
		wantKind(t, failure(eng.Blind(t.Context(), purpose, []byte("value"))), engine.ErrInvalid)
	}
	for _, purpose := range []string{"notes.hash", "undeclared", "sealdex.record"} {
		wantKind(t, failure(eng.Field(purpose)), engine.ErrInvalid)
	}
}

func TestAnEnvelopeIsNotSealedAgainForItsOwnRow(t *testing.T) {
	cfg := withPurposes(enginetest.Embedded(t))
	cfg.Schema.Tenants.Enabled = true
	eng := enginetest.Create(t, cfg)
	body, title := must(eng.Field("notes.body"))(t), must(eng.Field("notes.title"))(t)
	// The first is a row from before its table had tenants.
	for _, sealedBy := range []*engine.Field{body, body.For("acme")} {
		column := must(must(sealedBy.Seal(t.Context(), engine.Key(1), []byte("value")))(t).Value())(t).([]byte)
		wantKind(t, failure(sealedBy.Seal(t.Context(), engine.Key(1), column)), engine.ErrInvalid)
		wantKind(t, failure(body.For("acme").Seal(t.Context(), engine.Key(1), column)), engine.ErrInvalid)
		// Anywhere else it is ordinary content, as in a queue of rows.
		must(sealedBy.Seal(t.Context(), engine.Key(2), column))(t)
		must(title.Seal(t.Context(), engine.Key(1), column))(t)
	}
}
