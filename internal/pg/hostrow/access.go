package hostrow

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/base"
)

// Access is the engine as the host, or one of its readers, may use it.
type Access interface {
	Field(purpose string) (*engine.Field, error)
	Blind(ctx context.Context, purpose string, value []byte) ([]byte, error)
	Tenant(name string) *engine.Tenant
}

// Stored is what a row holds for one treated column. Each part is nil for NULL.
type Stored struct {
	Envelope     engine.Ciphertext
	Token, Clear []byte
}

// Store seals and blinds a value's bytes for one row.
func (c *Column) Store(ctx context.Context, by Access, id Identity, value []byte) (Stored, error) {
	var stored Stored
	if value == nil {
		return stored, nil
	}
	if c.tenanted && id.Tenant == "" {
		return stored, base.Errorf(base.ErrInvalid, "%s is sealed under its row's tenant, and this row has none; set what the tenant comes from", c)
	}
	if c.Seal != nil {
		field, err := c.field(by, id.Tenant)
		if err != nil {
			return Stored{}, err
		}
		stored.Envelope, err = field.Seal(ctx, id.RecordKey(), value)
		if err != nil {
			return Stored{}, err
		}
	}
	var err error
	stored.Clear, err = c.clear(value)
	if err == nil && c.Blind != nil {
		stored.Token, err = c.Token(ctx, by, id.Tenant, value)
	}
	return stored, err
}

// Cell prepares an envelope for engine.OpenCells.
func (c *Column) Cell(by Access, id Identity, envelope engine.Ciphertext) (engine.Cell, error) {
	field, err := c.field(by, id.Tenant)
	return engine.Cell{Field: field, Key: id.RecordKey(), Sealed: envelope}, err
}

func (c *Column) field(by Access, tenant string) (*engine.Field, error) {
	field, err := by.Field(c.Seal.Purpose)
	if err != nil || !c.tenanted {
		return field, err
	}
	return field.For(tenant), nil
}

// Token returns the token to store for a value's bytes.
func (c *Column) Token(ctx context.Context, by Access, tenant string, value []byte) ([]byte, error) {
	if err := c.checkExact(); err != nil {
		return nil, err
	}
	if c.tenanted && tenant != "" {
		return by.Tenant(tenant).Blind(ctx, c.Blind.Purpose, value)
	}
	return by.Blind(ctx, c.Blind.Purpose, value)
}

// Tokens returns every token under which a value may have been stored.
func (c *Column) Tokens(ctx context.Context, by Access, tenant string, value []byte) ([][]byte, error) {
	if c.TokensNeedTenant() && value != nil && c.Type.Exact() {
		return by.Tenant(tenant).Tokens(ctx, c.Blind.Purpose, value)
	}
	token, err := c.Token(ctx, by, tenant, value)
	return [][]byte{token}, err
}

// checkExact refuses to make a token that might not be the one that backfill made.
func (c *Column) checkExact() error {
	if !c.Type.Exact() {
		return base.Errorf(base.ErrInvalid, "%s is %s, whose values only Postgres can spell; select the value as text, and give that to Engine.Blind", c, c.Type)
	}
	return nil
}

// clear picks the keys that stay visible out of a JSON value.
func (c *Column) clear(value []byte) ([]byte, error) {
	if c.Seal == nil || c.Seal.ClearInto == "" {
		return nil, nil
	}
	if !json.Valid(value) {
		return nil, c.Invalid(errors.New("it has clear keys, and the value is not JSON"))
	}
	var all map[string]json.RawMessage
	_ = json.Unmarshal(value, &all) // what is not an object has no keys
	kept := map[string]json.RawMessage{}
	for _, key := range c.Seal.Clear {
		if v, ok := all[key]; ok {
			kept[key] = v
		}
	}
	return json.Marshal(kept)
}
