package convert

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
	"github.com/sealdex/sealdex/internal/pg/catalog"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
)

func (v *Converter) revert(t *Target, columns []*TreatedColumn) *batch.Job {
	job := newJob(columns)
	job.NeedsHarmless = len(t.Record.Originals.Triggers) > 0 // to fill the copies again
	for i, c := range columns {
		job.Assign(c.Name, fmt.Sprintf("CASE WHEN %s IS NULL THEN %s ELSE %s END", batch.Value(i), pg.Quote(c.Name), fromBytesSQL(c.Old, batch.Value(i))))
		job.Assign(c.Seal.Into, "NULL")
	}
	job.Cursor, job.Where, job.Values = t.cursorName("revert"), hasEnvelope(columns), len(columns)
	job.Visit = func(ctx context.Context, row *batch.Row) error {
		for i := range columns {
			c := cellAt(columns, i, row.Cells)
			if c.envelope == nil {
				continue
			}
			value, err := v.openMatching(ctx, row, c)
			if err != nil {
				return err
			}
			if c.raw != nil {
				continue
			}
			if row.Values[i], err = c.forPostgres(value); err != nil {
				return err
			}
			row.Done = append(row.Done, c.Seal.Purpose)
		}
		return nil
	}
	job.Confirm = func(ctx context.Context, row *batch.Row, stored [][]byte) error {
		for i := range columns {
			if row.Values[i] != nil {
				if err := v.confirmReverted(ctx, row, cellAt(columns, i, row.Cells), cellAt(columns, i, stored)); err != nil {
					return err
				}
			}
		}
		return nil
	}
	job.Commit = func(ctx context.Context, rows []*batch.Row) error {
		opened := map[string][]string{}
		for _, row := range rows {
			for _, purpose := range row.Done {
				opened[purpose] = append(opened[purpose], ShowKey(row.Key))
			}
		}
		for purpose, ids := range opened {
			if err := v.Audit(ctx, store.Event{Action: "revert", Purpose: purpose, IDs: ids}); err != nil {
				return err
			}
		}
		return nil
	}
	return job
}

// ShowKey returns a record key as the engine shows it.
func ShowKey(key string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(key, "\x00", "/"), "\uFFFD")
}

// confirmReverted compares bytes where the type keeps them. The others, such as jsonb, put what
// the host sealed into a form of their own.
func (v *Converter) confirmReverted(ctx context.Context, row *batch.Row, before, after cell) error {
	sealed, err := v.open(ctx, row, before)
	if err != nil {
		return err
	}
	stored, err := after.plain()
	exact := after.Old.Is("text", "varchar", "citext", "bytea", "json", "vector") || after.Old.Array && after.Old.IsVector()
	if err == nil && (stored == nil || exact && !bytes.Equal(stored, sealed)) {
		return after.fault("the plaintext column does not keep its value unchanged")
	}
	return err
}

// forPostgres gives an envelope's value as fromBytesSQL takes it.
func (c cell) forPostgres(value []byte) ([]byte, error) {
	if !c.Old.IsVector() {
		return value, nil
	}
	vector, ok := records.DecodeVector(value)
	if !ok {
		return nil, c.fault("its envelope does not hold a vector")
	}
	numbers := make([]string, len(vector))
	for i, x := range vector {
		numbers[i] = strconv.FormatFloat(float64(x), 'g', -1, 32)
		if math.IsNaN(float64(x)) || math.IsInf(float64(x), 0) {
			numbers[i] = strconv.Quote(numbers[i])
		}
	}
	return []byte("[" + strings.Join(numbers, ",") + "]"), nil
}

// fromBytesSQL reverses catalog.Column.PlainSQL. It goes by way of json_to_record, which refuses
// a value that is too long for the type where a cast would cut it short.
func fromBytesSQL(c *catalog.Column, value string) string {
	text := "convert_from(" + value + ", 'UTF8')"
	switch {
	case c.Array:
		text += "::json"
	case c.Base == "bytea":
		return value
	case c.Base == "json" || c.Base == "jsonb":
		return text + "::" + c.Base
	}
	return fmt.Sprintf("(SELECT v FROM json_to_record(json_build_object('v', %s)) AS sealdex_typed(v %s))", text, c.Type)
}
