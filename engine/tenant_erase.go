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
	e.add(Reach{What: "its records and indexes, which are deleted", Reached: remains.Indexes == 0, Note: "some are left; erase it again"})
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

// addBackups dates each kind of backup that can still give the tenant back.
func (e *Erasure) addBackups(tombstone store.Tombstone, tenancy store.Tenancy, remains instance.Remains, content, keys time.Duration) {
	expiring := func(what string, last time.Time, retention time.Duration) {
		r := Reach{What: what, Note: "as they expire; set backup_retention for a date"}
		if retention > 0 {
			r.By, r.Note = last.Add(retention).UTC(), "as they expire"
		}
		e.add(r)
	}
	earlier := func(at time.Time) time.Time {
		if at.IsZero() || at.After(e.Erased) {
			return e.Erased
		}
		return at
	}
	if tenancy.Apart {
		e.add(Reach{What: "backups of the content, taken without the key store's", Reached: true})
		expiring("backups of the key store, which hold its roots", e.Erased, keys)
		if !tenancy.Left.IsZero() {
			expiring("backups of the content from when the keys were beside it", earlier(tenancy.Left), content)
		}
	} else {
		expiring("backups of the content, which hold its roots", e.Erased, content)
	}
	if tombstone.KEK != "" {
		what := "backups that hold its roots"
		if !tombstone.KEKSince.IsZero() {
			what += " and were taken after " + tombstone.KEKSince.UTC().Format(time.RFC3339)
		}
		e.add(Reach{What: what + ", sooner", Note: "at once, when the tenant destroys its KEK " + tombstone.KEK})
	}
	if remains.Converted {
		e.add(Reach{What: "backups from before a table was converted, which hold plaintext", Note: "as they expire; `sealdex migrate status` has the date"})
	}
	const unmoved = "backups with content from before it had a key, which the instance's keys open"
	if remains.Unmoved() > 0 {
		e.add(Reach{What: unmoved, Note: "as they expire, once those rows are deleted"})
	} else if tenancy.Adopted {
		expiring(unmoved, earlier(tenancy.Moved), content)
	}
}
