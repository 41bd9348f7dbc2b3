package convert

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/pg/batch"
)

// Reencrypt brings the table's envelopes and tokens up to date, at any stage of a conversion or without
// one. An envelope is out of date if it is of version 1, or under a retired key or an old root. In a
// row that has a tenant, so is any envelope or token that is under the instance's keys.
func (v *Converter) Reencrypt(ctx context.Context, t *Target) ([]Step, error) {
	columns := t.present()
	columns = slices.DeleteFunc(columns, func(c *TreatedColumn) bool {
		if !t.tenantsToken(c) {
			c.Blind = nil
		}
		return c.Seal == nil && c.Blind == nil
	})
	if len(columns) == 0 {
		return nil, nil
	}
	old, err := v.oldKeys(ctx, t, columns)
	if err != nil {
		return nil, err
	}
	job := newJob(columns)
	job.Cursor, job.Where = t.cursorName("reencrypt"), t.outdatedSQL(columns, old)
	fillAll(job, columns)
	job.Visit = func(ctx context.Context, row *batch.Row) error {
		return setValues(row, columns, func(c cell) (cell, error) { return v.renew(ctx, row, c, old) })
	}
	job.Confirm = func(ctx context.Context, row *batch.Row, stored [][]byte) error {
		for i := range columns {
			if c := cellAt(columns, i, stored); !bytes.Equal(c.envelope, cellAt(columns, i, row.Cells).envelope) {
				if _, err := v.open(ctx, row, c); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return []Step{t.job("seal again each value that is under an old key", job)}, nil
}

// present returns the treated columns without their plaintext, and with only the envelope and token
// columns that exist.
func (t *Target) present() (columns []*TreatedColumn) {
	for _, c := range t.Treated {
		present := &TreatedColumn{Name: c.Name}
		if c.Seal != nil && t.Has(c.Seal.Into) {
			present.Seal = c.Seal
		}
		if c.Blind != nil && t.Has(c.Blind.Into) {
			present.Blind = c.Blind
		}
		columns = append(columns, present)
	}
	return columns
}

// tenantsToken reports whether the column has tokens that differ from tenant to tenant.
func (t *Target) tenantsToken(c *TreatedColumn) bool {
	purposes, _ := t.declaration.AllPurposes() // the engine has validated it
	return c.Blind != nil && pg.Tenanted(t.declaration, t.Spec) && !purposes[c.Blind.Purpose].AcrossTenants
}

// oldKeys returns the retired keys, and the old roots that the table uses. SQL cannot tell which of a
// tenant's roots is the newest, so the ring is asked about one envelope for each.
func (v *Converter) oldKeys(ctx context.Context, t *Target, columns []*TreatedColumn) (keyring.KeySet, error) {
	retired, err := v.Ring.Retired(ctx)
	if err != nil || !pg.Tenanted(t.declaration, t.Spec) {
		return retired, err
	}
	samples, err := v.sampleRoots(ctx, t, columns)
	if err != nil {
		return nil, err
	}
	old := keyring.KeySet{}
	maps.Copy(old, retired)
	for _, sample := range samples {
		outdated, err := v.Ring.For(sample.Tenant).Outdated(ctx)
		if err != nil && !base.OfOneTenant(err) {
			return nil, err
		}
		// A locked tenant's rows may be out of date too. The job will count them.
		if id, ok := envelope.KeyID(sample.Start); ok && !errors.Is(err, base.ErrErased) && (err != nil || outdated(sample.Start)) {
			old[id] = true
		}
	}
	return old, nil
}

// rootSample is enough of an envelope's start for its key to be read.
type rootSample struct {
	Tenant string
	Start  []byte
}

func (v *Converter) sampleRoots(ctx context.Context, t *Target, columns []*TreatedColumn) (samples []rootSample, err error) {
	starts := []string{"NULL::bytea"}
	for _, c := range columns {
		if c.Seal != nil {
			starts = append(starts, "substring("+pg.Quote(c.Seal.Into)+" FOR 128)")
		}
	}
	sql := fmt.Sprintf(`SELECT tenant, decode(min(encode(start, 'hex') COLLATE "C"), 'hex')
		FROM (SELECT %s AS tenant, unnest(ARRAY[%s]) AS start FROM %s %s) envelopes WHERE %s GROUP BY tenant, %s`,
		t.tenantSQL(batch.Alias), strings.Join(starts, ", "), t.SQL(), batch.Alias, hasVersion("start", envelope.VersionTenant), keyIDSQL("start"))
	err = v.read(ctx, func(tx pgx.Tx) error {
		samples, err = pg.Collect(ctx, tx, pgx.RowToStructByPos[rootSample], sql)
		return err
	})
	return samples, err
}

func keyIDSQL(envelope string) string { return "substring(" + envelope + " FROM 2 FOR 16)" }

// outdatedSQL is the condition for a row in which renew has something to do.
func (t *Target) outdatedSQL(columns []*TreatedColumn, old keyring.KeySet) string {
	var ids, conditions []string
	for id := range old {
		ids = append(ids, fmt.Sprintf(`decode('%x', 'hex')`, id[:]))
	}
	slices.Sort(ids)
	hasTenant := "(" + t.tenantSQL(batch.Alias) + ") <> ''"
	for _, c := range columns {
		if c.Seal != nil {
			into := pg.Quote(c.Seal.Into)
			conditions = append(conditions, hasVersion(into, envelope.Version1), "NOT "+hasVersion(into, envelope.VersionTenant)+" AND "+hasTenant,
				keyIDSQL(into)+" = ANY (ARRAY["+strings.Join(ids, ", ")+"]::bytea[])")
		}
		if c.Blind != nil {
			conditions = append(conditions, hasVersion(pg.Quote(c.Blind.Into), keyring.InstanceToken)+" AND "+hasTenant)
		}
	}
	return strings.Join(conditions, " OR ")
}

// renew makes again the parts of a cell that are out of date, and returns only those.
func (v *Converter) renew(ctx context.Context, row *batch.Row, c cell, old keyring.KeySet) (made cell, err error) {
	made.TreatedColumn = c.TreatedColumn
	scope := v.Ring.For(row.Tenant)
	if c.envelope != nil && (old.Sealed(c.envelope) || bytes.HasPrefix(c.envelope, []byte{envelope.Version1}) || row.Tenant != "" && !c.underRoot()) {
		value, err := v.open(ctx, row, c)
		if err != nil {
			return made, err
		}
		if made.envelope, err = scope.Seal(ctx, c.Seal.Class, c.Seal.Purpose, row.Key, value); err != nil {
			return made, err
		}
	}
	if c.token == nil {
		return made, nil
	}
	token, err := scope.AdoptToken(ctx, c.Blind.Purpose, c.token)
	switch {
	case err != nil:
		return made, err
	case !bytes.Equal(token, c.token):
		made.token = token
	case row.Tenant != "" && bytes.HasPrefix(token, []byte{keyring.InstanceToken}):
		return made, damage(c.Blind.Purpose, "its token has the wrong length")
	}
	return made, nil
}
