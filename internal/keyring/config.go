package keyring

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/store"
)

// The engine's own classes.
const (
	IndexClass  = "index"
	TenantClass = "sealdex.tenant" // seals the rows that hold tenants' roots
	BlindClass  = "blind"          // one key, which seals nothing and is never rotated
)

// How long a data key serves.
const (
	DefaultMaxSeals = 1 << 30
	DefaultMaxAge   = 90 * 24 * time.Hour

	// sealCeiling keeps the chance that two random nonces collide below 2^-32.
	sealCeiling = 1 << 32
)

// Config describes a ring. Instance and Custodians are required.
type Config struct {
	Instance   string
	Custodians []custody.KeyWrapper
	// Classes get their keys ahead of the first seal, so that it needs no custodian. The default
	// class and the index class always do.
	Classes []string

	MaxSeals int64
	MaxAge   time.Duration
	// Recheck is how often to ask whether the KEK is still granted, in use or not. Zero means
	// DefaultRecheck, only while in use, and only of a custodian across a network.
	Recheck time.Duration
	// WatchSeals is how soon after a seal the store is read again, to put back a key that a restore
	// has removed. Until then the guard refuses the host's writes. Zero means LeaseLifetime.
	WatchSeals time.Duration
	// Release is the host's release. Zero is not a host, and passes the release gate.
	Release int64

	// Tenants is nil for an instance that has none.
	Tenants *TenantConfig

	Log *slog.Logger
	// OnEvent receives the key trail, from the moment that Open has activated the store.
	OnEvent func(context.Context, store.Event)
	// OnLock is called, on a goroutine of its own, after revocation or destruction locks the ring.
	OnLock func()
	// OnCall observes each attempt to call a custodian: "id", "wrap" or "unwrap".
	OnCall func(op string, took time.Duration, err error)
}

// Validate reports every problem in the configuration.
func (c Config) Validate() error {
	errs := []error{limit.CheckName("instance ID", c.Instance)}
	if len(c.Custodians) == 0 || slices.Contains(c.Custodians, nil) {
		errs = append(errs, base.Errorf(base.ErrInvalid, "custody must list a KEK, and none that is nil"))
	}
	if c.MaxSeals > sealCeiling {
		errs = append(errs, base.Errorf(base.ErrInvalid, "a key may seal at most 2^32 values, since its nonces are random; lower MaxSeals"))
	}
	return errors.Join(errs...)
}

// complete checks the configuration and fills in its defaults.
func (c Config) complete() (Config, error) {
	c.Classes = slices.Concat(c.Classes, []string{schema.DefaultClass, IndexClass})
	if c.Tenants != nil {
		c.Classes = append(c.Classes, TenantClass)
	}
	c.Classes = slices.Compact(slices.Sorted(slices.Values(c.Classes)))
	c.MaxSeals = cmp.Or(c.MaxSeals, DefaultMaxSeals)
	c.MaxAge = cmp.Or(c.MaxAge, DefaultMaxAge)
	c.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	if c.OnEvent == nil {
		c.OnEvent = func(context.Context, store.Event) {}
	}
	if c.OnLock == nil {
		c.OnLock = func() {}
	}
	if c.OnCall == nil {
		c.OnCall = func(string, time.Duration, error) {}
	}
	return c, c.Validate()
}

func checkClass(class string) error {
	if class == BlindClass {
		return base.Errorf(base.ErrInvalid, "the class %q makes tokens, and neither seals nor rotates; name another", class)
	}
	return limit.CheckName("class", class)
}
