package engine

import (
	"context"
	"errors"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/records/reencrypt"
)

// ReencryptOptions bound [Keys.Reencrypt]. The zero value runs to the end at full speed.
type ReencryptOptions struct {
	// Limit, when set, ends the call after that many records have been examined.
	Limit int
	// RowsPerSecond, when set, throttles it.
	RowsPerSecond int
	// Progress is called with the totals so far after each batch.
	Progress func(Reencryption)
}

// Reencryption counts the work of one call of [Keys.Reencrypt].
type Reencryption struct {
	// Examined counts records, and Resealed those of them that were under a retired key.
	Examined int `json:"examined"`
	Resealed int `json:"resealed"`
	// Indexes counts those whose segments were rewritten.
	Indexes int `json:"indexes"`
	// Corrupt lists the records that did not open, and were left as they are.
	Corrupt []Location `json:"corrupt,omitempty"`
	// Done is false when the next call has more to do.
	Done bool `json:"done"`
}

// Reencrypt moves the engine's records and segments from retired data keys to active ones, so
// rotate first. It also moves a tenant's to its newest root, which is how content from before there
// were tenants becomes erasable. Package migrate does the same for the host's columns.
//
// It works in small batches, never overwrites a concurrent write, and resumes where the last call
// stopped. Nothing is left under a retired key once a whole run reseals nothing. If a record does
// not open it goes on, and returns its counts with [ErrCorrupt].
func (k *Keys) Reencrypt(ctx context.Context, o ReencryptOptions) (Reencryption, error) {
	ctx, err := k.manage(ctx)
	if err != nil {
		return Reencryption{}, err
	}
	if o.Limit < 0 || o.RowsPerSecond < 0 {
		return Reencryption{}, base.Errorf(base.ErrInvalid, "the limit or the rate is negative; use zero for none")
	}
	job := reencrypt.Options{Limit: o.Limit, RowsPerSecond: o.RowsPerSecond}
	if o.Progress != nil {
		job.Progress = func(t reencrypt.Totals) { o.Progress(reencryptionOf(t)) }
	}
	totals, err := reencrypt.Run(ctx, k.instance, job)
	if n := len(totals.Corrupt); n > 0 {
		err = errors.Join(err, base.Errorf(base.ErrCorrupt, "records that do not open, and stay under a retired key: %d; restore or delete them", n))
	}
	return reencryptionOf(totals), err
}

func reencryptionOf(t reencrypt.Totals) Reencryption {
	r := Reencryption{Examined: t.Examined, Resealed: t.Resealed, Indexes: t.Indexes, Done: t.Done}
	for _, at := range t.Corrupt {
		r.Corrupt = append(r.Corrupt, Location{Index: IndexName(at.Index), ID: at.ID})
	}
	return r
}
