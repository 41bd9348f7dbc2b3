package plain

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/test/expect"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var check = expect.NoError

type label string

var moment = time.Date(2026, 3, 4, 23, 6, 7, 120_000_999, time.FixedZone("", -5*3600))

// samples are values that a host might write to a column of each type.
var samples = map[string][]any{
	"text":           {"", "café <&> \"x\"\n", label("x"), new("p"), sql.NullString{String: "n", Valid: true}, sql.NullString{}, pgtype.Text{String: "t", Valid: true}, (*string)(nil)},
	"varchar(9)":     {"a b "},
	"char(5)":        {"ab", "ab  "},
	"mood":           {"sad"},
	"bytea":          {[]byte{}, []byte{0, 255, '\\'}, []byte(nil)},
	"bool":           {true, false, sql.NullBool{Bool: true, Valid: true}},
	"smallint":       {int16(-7), uint8(200)},
	"bigint":         {int64(math.MinInt64), "007", pgtype.Int8{Int64: 5, Valid: true}},
	"real":           {float32(0.1), float32(1e6), float32(999999), float32(1e-4), float32(-3e-7)},
	"float8":         {0.0, 0.1, 1e15, 123456789012345.6, 1e-5, 1e100, math.Inf(-1)},
	"numeric":        {"1.50", "1e3", 0.25, int64(12)},
	"numeric(8,2)":   {"1.5", "1.005", -2.125, int64(3)},
	"uuid":           {uuid.UUID{1, 0xAB}, "0A000000-0000-4000-8000-00000000000F", [16]byte{0xFE}, pgtype.UUID{Bytes: [16]byte{9}, Valid: true}},
	"inet":           {"10.0.0.1", netip.MustParseAddr("2001:db8::1"), netip.MustParsePrefix("10.1.0.0/16")},
	"macaddr":        {"08-00-2B-01-02-03"},
	"date":           {moment, "2020-02-29", pgtype.Date{Time: moment, Valid: true}, pgtype.Date{InfinityModifier: pgtype.Infinity, Valid: true}},
	"timestamp":      {moment, pgtype.Timestamp{Time: moment.UTC(), Valid: true}},
	"timestamptz":    {moment, moment.Truncate(time.Second), sql.NullTime{Time: moment, Valid: true}},
	"timestamptz(0)": {moment.Add(400 * time.Millisecond)},
	"json":           {`{"b": 1,  "a":[2]}`, json.RawMessage(`"x"`), map[string]any{"a": "b"}, struct{ N int }{4}},
	"real[]":         {[]float32{1, -0.5}, []float32{}},
	"text[]":         {[]string{"a", `q"\`, "<é>", "NULL"}, []*string{nil, new("")}, []string{}, [][]string{{"a"}, {"b"}}},
	"bigint[]":       {[]int64{1, -2}},
	"float8[]":       {[]float64{0.5, 1e20}},
	"bool[]":         {[]bool{true, false}},
	"bytea[]":        {[][]byte{{1, 2}}},
	"uuid[]":         {[]uuid.UUID{{7}}},
	"timestamptz[]":  {[]time.Time{moment}},
	// Only Postgres can spell these, so they need only come back as they were.
	"jsonb":    {map[string]any{"bb": 1.5, "a": []any{"x"}}},
	"interval": {90 * time.Minute},
}

// Postgres is the oracle: each value is written through pgx, and read as backfill reads it.
func TestBytesAreThoseThatBackfillSeals(t *testing.T) {
	ctx := t.Context()
	pool := pgtest.Pool(t, pgtest.Database(t))
	var columns []string
	for name := range samples {
		columns = append(columns, pg.Quote(name)+" "+name)
	}
	_, err := pool.Exec(ctx, "CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE samples ("+strings.Join(columns, ", ")+")")
	check(t, err)
	table, err := catalog.Describe(ctx, pool, "samples")
	check(t, err)

	check(t, pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) error {
		_, err := tx.Exec(ctx, pg.ScanSettings)
		check(t, err)
		for name, values := range samples {
			column := table.Column(name)
			backfill := func(cast string, value any) []byte {
				var raw []byte
				check(t, tx.QueryRow(ctx, fmt.Sprintf("INSERT INTO samples (%s) VALUES ($1%s) RETURNING %s", column.SQL(""), cast, column.PlainSQL("")), value).Scan(&raw))
				sealed, err := column.Plain(raw)
				check(t, err)
				return sealed
			}
			as := TypeOf(column)
			for _, value := range values {
				want := backfill("", value)
				got, err := as.Encode(value)
				if err != nil || (got == nil) != (want == nil) || !bytes.Equal(got, want) && name != "jsonb" && name != "interval" {
					t.Errorf("%s: %#v gives %q, %v; backfill seals %q", name, value, got, err, want)
				}

				back := reflect.New(reflect.TypeOf(value)).Elem()
				if err := as.Decode(want, back); err != nil || !bytes.Equal(backfill("", back.Interface()), want) {
					t.Errorf("%s: %q opens as %#v, %v; it was %#v", name, want, back, err, value)
				}
				driven, err := as.DriverValue(want)
				if err != nil || !bytes.Equal(backfill("", driven), want) {
					t.Errorf("%s: %q goes to database/sql as %#v, %v", name, want, driven, err)
				}
				literal, err := as.Literal(value)
				if err != nil || !bytes.Equal(backfill("::text::"+name, literal), want) {
					t.Errorf("%s: the literal of %#v is another value, or %v", name, value, err)
				}
			}
		}
		return nil
	}))
}

func TestAColumnThatNeverExistedTakesItsTypeFromGo(t *testing.T) {
	for _, value := range []any{
		"text", []byte{0}, true, int32(-4), uint(9), 0.25, float32(0.1), moment.UTC().Truncate(time.Microsecond), uuid.UUID{3},
		[]float32{1, 2}, []string{"a"}, map[string]int{"a": 1}, struct{ A []int }{[]int{1}}, new("x"),
		sql.NullInt64{Int64: 3, Valid: true}, pgtype.Date{Time: time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC), Valid: true},
	} {
		encoded, err := Type{}.Encode(value)
		check(t, err)
		back := reflect.New(reflect.TypeOf(value)).Elem()
		check(t, Type{}.Decode(encoded, back))
		if !reflect.DeepEqual(back.Interface(), value) {
			t.Errorf("%#v came back as %#v, from %q", value, back, encoded)
		}
	}
}

func TestWhatPostgresWouldRefuseIsRefusedUnquoted(t *testing.T) {
	for _, base := range []string{"int8", "bool", "float8", "numeric", "uuid", "inet", "date", "timestamptz", "jsonb", "vector"} {
		_, err := Type{base: base}.Encode("walrus")
		if err == nil || strings.Contains(err.Error(), "walrus") {
			t.Errorf("%s: got %v", base, err)
		}
	}
	if _, err := Text.Encode("a\x00b"); err == nil {
		t.Error("text took a NUL")
	}
	err := Text.Decode([]byte("walrus"), reflect.New(reflect.TypeFor[sql.NullInt64]()).Elem())
	if err == nil || strings.Contains(err.Error(), "walrus") {
		t.Errorf("got %v", err)
	}
}
