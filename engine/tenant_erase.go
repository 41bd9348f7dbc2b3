package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/sealdex/sealdex/internal/instance"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/keyring/roots"
	"github.com/sealdex/sealdex/internal/store"
)

// Erasure is a dated statement of what erasing a tenant has reached, and what it has not.
type Erasure struct {
	Tenant string    `json:"tenant"`
	Erased time.Time `json:"erased"`
	// AsOf is when the statement was made. [Tenant.Status] makes it again.
	AsOf    time.Time `json:"as_of"`
	Reaches []Reach   `json:"reaches"`
}

// Reach is one place where a tenant's content or keys were.
type Reach struct {
	What    string `json:"what"`
	Reached bool   `json:"reached"`
	// By is when it will be reached, if that is known. Note says what that waits for.
	By   time.Time `json:"by,omitzero"`
	Note string    `json:"note,omitempty"`
}

// Erase removes the tenant's keys for good, and then its records and indexes. Every replica refuses
// the tenant with [ErrErased] within 30 seconds. Its rows in the host's tables stay, unreadable, for
// the host to delete. It needs no KEK of the tenant's, and can be run again.
func (t *Tenant) Erase(ctx context.Context) (erasure Erasure, err error) {
	err = t.change(ctx, func(ctx context.Context, _ *roots.Manager) error {
		tombstone, err := t.instance.EraseTenant(ctx, t.name)
		if err == nil {
			erasure, err = t.statement(ctx, tombstone)
		}
		return err
	})
	return erasure, err
}

func (t *Tenant) statement(ctx context.Context, tombstone store.Tombstone) (Erasure, error) {
	in := t.instance
	state, err := in.Ring.State(ctx)
	if err != nil {
		return Erasure{}, err
	}
	remains, err := in.Remains(ctx, t.name)
	if err != nil {
		return Erasure{}, err
	}
	e := Erasure{Tenant: t.name, Erased: tombstone.At.UTC(), AsOf: time.Now().UTC()}
	e.add(Reach{What: "its root keys, and so all that they sealed in the live store", Reached: true})
	e.add(Reach{What: "running replicas", By: e.Erased.Add(keyring.LeaseLifetime)})
	e.add(Reach{What: "old copies of its roots in dead rows, WAL and freed disk blocks", Note: "as that space is reused"})
	e.addRemains(remains)
	e.addBackups(tombstone, *state.Descriptor.History.Tenancy, remains, in.BackupRetention, in.Tenants.BackupRetention)
	for _, purpose := range in.Keyring.Tenants.AcrossTenants {
		e.add(Reach{What: fmt.Sprintf("its tokens of the purpose %q", purpose), Note: "they are the instance's; delete the rows"})
	}
	e.add(Reach{What: "what was never sealed for it", Note: "its name and its namespaces, IDs, kept columns, who read what and when, and values sealed without For"})
	return e, nil
}

func (e *Erasure) add(r Reach) {
	r.Reached = r.Reached || !r.By.IsZero() && !e.AsOf.Before(r.By)
	if r.Reached {
		r.Note = ""
	}
	e.Reaches = append(e.Reaches, r)
}

func (e *Erasure) addRemains(remains instance.Remains) {
	if remains.Indexes == 0 {
		e.add(Reach{What: "its records and indexes, which are deleted", Reached: true})
	} else {
		e.add(Reach{What: "its records and indexes", Note: "some are still stored, as after a restore; erase it again to delete them"})
	}
	for _, table := range remains.Tables {
		if table.Moved > 0 {
			e.add(Reach{What: fmt.Sprintf("its values in the table %s (%d), which stay there unreadable", table.Name, table.Moved), Reached: true})
		}
		if table.Unmoved > 0 {
			e.add(Reach{
				What: fmt.Sprintf("its values in the table %s that are plaintext or under the instance's keys (%d)", table.Name, table.Unmoved),
				Note: "delete those rows with SQL",
			})
		}
	}
}

// retention is how long one store's backups are kept, and the section of the file that says so.
type retention struct {
	kept    time.Duration
	section string
}

// expiring describes backups of which the last was taken at some time.
func (k retention) expiring(what string, last time.Time) Reach {
	if k.kept > 0 {
		return Reach{What: what, By: last.Add(k.kept).UTC(), Note: "as they expire"}
	}
	return Reach{What: what, Note: "as they expire; for a date, set backup_retention under " + k.section}
}

// addBackups dates each kind of backup that can still give the tenant back.
func (e *Erasure) addBackups(tombstone store.Tombstone, tenancy store.Tenancy, remains instance.Remains, contentKept, keysKept time.Duration) {
	content, keys := retention{contentKept, "[store]"}, retention{keysKept, "[tenants]"}
	earlier := func(at time.Time) time.Time {
		if at.IsZero() || at.After(e.Erased) {
			return e.Erased
		}
		return at
	}
	ofRoots := content
	if tenancy.Apart {
		ofRoots = keys
		what := "backups of the content"
		if !tenancy.Left.IsZero() || tenancy.Adopted || remains.Converted || remains.Unmoved() > 0 {
			what += ", with the exceptions listed"
		}
		e.add(Reach{What: what + ", for whoever has no backup of the key store", Reached: true})
		e.add(keys.expiring("backups of the key store, which hold its roots", e.Erased))
		if !tenancy.Left.IsZero() {
			e.add(content.expiring("backups of the content from when the keys were beside it", earlier(tenancy.Left)))
		}
	} else {
		e.add(content.expiring("backups of the content, which hold its roots", e.Erased))
	}
	if tombstone.KEK != "" {
		what := "backups that hold its roots"
		if !tombstone.KEKSince.IsZero() {
			what += " and were taken after " + tombstone.KEKSince.UTC().Format(time.RFC3339)
		}
		r := ofRoots.expiring(what, e.Erased)
		r.Note = "as they expire, or at once if the tenant destroys its KEK " + tombstone.KEK
		e.add(r)
	}
	if remains.Converted {
		e.add(Reach{What: "backups from before a table was converted, which hold plaintext", Note: "as they expire; `sealdex migrate status` has the date"})
	}
	const unmoved = "backups with content from before it had a key, which the instance's keys open"
	if remains.Unmoved() > 0 {
		e.add(Reach{What: unmoved, Note: "as they expire, once those rows are deleted"})
	} else if tenancy.Adopted {
		e.add(content.expiring(unmoved, earlier(tenancy.Moved)))
	}
}
