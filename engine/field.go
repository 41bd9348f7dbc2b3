package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/keyring"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/internal/store"
)

// Field seals and opens the values of one purpose. An envelope opens only in the instance, for
// the purpose and with the record key that it was sealed for; otherwise it is [ErrCorrupt].
type Field struct {
	handle
	purpose, class string
	owner          owner
}

func (h handle) field(purpose string) (*Field, error) {
	declared, ok := h.instance.Purposes[purpose]
	if !ok || declared.Blind {
		return nil, base.Errorf(base.ErrInvalid, "%q is not a declared purpose of sealed values; add it to the schema", purpose)
	}
	return &Field{handle: h, purpose: purpose, class: declared.Class}, nil
}

// For returns the field for one tenant's values. They are sealed under its key, and open for no other
// tenant. While the instance has no tenants it changes nothing, so a host can name them first.
func (f *Field) For(tenant string) *Field {
	return &Field{handle: f.handle, purpose: f.purpose, class: f.class, owner: owner{tenant, true}}
}

// Seal encrypts a value of up to 64 MiB for one row. A nil value is NULL; an empty one is sealed.
// It refuses a value that is already this field's envelope for that row.
func (f *Field) Seal(ctx context.Context, key RecordKey, plain []byte) (Ciphertext, error) {
	keys, err := f.mayUse(f.owner, f.purpose, toSeal)
	if err != nil {
		return Ciphertext{}, err
	}
	if err := key.check(); err != nil || plain == nil {
		return Ciphertext{}, err
	}
	if err := limit.CheckSize("value", len(plain), limit.SealedValue); err != nil {
		return Ciphertext{}, err
	}
	if keys.AlreadySealed(f.purpose, key.text, plain) {
		return Ciphertext{}, base.Errorf(base.ErrInvalid,
			"the value for %s of record %q is already its envelope; scan the column into an engine.Ciphertext, and open it or store it as it is", f.purpose, key.String())
	}
	f.instance.Indexes.Touch() // the row may be a tracked table's
	envelope, err := keys.Seal(ctx, f.class, f.purpose, key.text, plain)
	return Ciphertext{envelope}, err
}

// Open decrypts a value. NULL gives nil, and an empty value an empty slice.
func (f *Field) Open(ctx context.Context, key RecordKey, sealed Ciphertext) ([]byte, error) {
	return f.OpenOr(ctx, key, sealed, nil)
}

// OpenOr reads a column that is being converted: it opens sealed, or returns the old column's
// value if sealed is NULL. An envelope that fails to open is an error, never a reason to take the
// other. Go back to Open once the conversion is enforced, since plain is not authenticated.
func (f *Field) OpenOr(ctx context.Context, key RecordKey, sealed Ciphertext, plain []byte) ([]byte, error) {
	if err := f.mayOpen(); err != nil {
		return nil, err
	}
	value, err := f.open(ctx, key, sealed)
	if err == nil && sealed.IsNull() && plain != nil && f.owner.tenant != "" {
		err = f.keys().Usable(ctx) // an erased tenant's rows may not have been converted yet
	}
	if sealed.IsNull() {
		value = plain
	}
	if err == nil && f.reader != nil && value != nil {
		err = f.record(ctx, store.Event{Action: "open", Purpose: f.purpose, IDs: []string{key.String()}})
	}
	if err != nil {
		return nil, err
	}
	return value, nil
}

// SealedValue is an envelope and the key of its row.
type SealedValue struct {
	Key    RecordKey
	Sealed Ciphertext
}

// OpenAll opens every value or none, and makes one audit record for them all.
func (f *Field) OpenAll(ctx context.Context, values []SealedValue) ([][]byte, error) {
	if err := f.mayOpen(); err != nil || len(values) == 0 {
		return nil, err
	}
	plain, ids := make([][]byte, len(values)), make([]string, len(values))
	for i, v := range values {
		var err error
		if plain[i], err = f.open(ctx, v.Key, v.Sealed); err != nil {
			return nil, err
		}
		ids[i] = v.Key.String()
	}
	if err := f.record(ctx, store.Event{Action: "open", Purpose: f.purpose, IDs: ids}); err != nil {
		return nil, err
	}
	return plain, nil
}

func (f *Field) mayOpen() error {
	_, err := f.mayUse(f.owner, f.purpose, toOpen)
	return err
}

func (f *Field) keys() keyring.Scope { return f.instance.Ring.For(f.owner.tenant) }

// record audits a read under the tenant's key, so that its erasure reaches the IDs too.
func (f *Field) record(ctx context.Context, e store.Event) error {
	e.Tenant = f.keys().Tenant()
	return f.handle.record(ctx, e)
}

func (f *Field) open(ctx context.Context, key RecordKey, sealed Ciphertext) ([]byte, error) {
	if err := key.check(); err != nil || sealed.IsNull() {
		return nil, err
	}
	plain, err := f.keys().Open(ctx, f.purpose, key.text, sealed.envelope)
	switch {
	case errors.Is(err, base.ErrCorrupt):
		return nil, fmt.Errorf("%s of record %q: %w", f.purpose, key.String(), err)
	case err == nil && plain == nil:
		return []byte{}, nil
	}
	return plain, err
}

// SealVector seals an embedding in the form that a tracked table indexes. It refuses one that is
// all zeros or not finite. A nil vector is NULL.
func (f *Field) SealVector(ctx context.Context, key RecordKey, v []float32) (Ciphertext, error) {
	if v == nil {
		return f.Seal(ctx, key, nil)
	}
	if err := vector.Check(v); err != nil {
		return Ciphertext{}, err
	}
	return f.Seal(ctx, key, records.AppendVector(nil, v))
}

// OpenVector reverses SealVector.
func (f *Field) OpenVector(ctx context.Context, key RecordKey, sealed Ciphertext) ([]float32, error) {
	plain, err := f.Open(ctx, key, sealed)
	v, ok := records.DecodeVector(plain)
	if !ok {
		return nil, base.Errorf(base.ErrInvalid, "%s of record %q is not a vector; read it with Open", f.purpose, key.String())
	}
	return v, err
}

// RecordIDPurpose is a blind purpose that needs no declaring. IDs are visible in the store, so an
// ID that is derived from content should be made of its token.
const RecordIDPurpose = "sealdex.id"

func (h handle) blind(ctx context.Context, o owner, purpose string, value []byte) ([]byte, error) {
	keys, err := h.blindKeys(o, purpose)
	if err != nil || value == nil {
		return nil, err
	}
	return keys.Blind(ctx, purpose, value)
}

// blindToRead is blind for a token that will only be looked up.
func (h handle) blindToRead(ctx context.Context, o owner, purpose string, value []byte) ([]byte, error) {
	keys, err := h.blindKeys(o, purpose)
	if err != nil || value == nil {
		return nil, err
	}
	token, _, err := keys.BlindToRead(ctx, purpose, value)
	return token, err
}

func (h handle) blindKeys(o owner, purpose string) (keyring.Scope, error) {
	keys, err := h.mayUse(o, purpose, toBlind)
	if err == nil && !h.instance.Purposes[purpose].Blind && purpose != RecordIDPurpose {
		err = base.Errorf(base.ErrInvalid, "%q is not a declared blind purpose; add it to the schema", purpose)
	}
	return keys, err
}
