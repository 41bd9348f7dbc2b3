package keyring

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/retry"
	"github.com/sealdex/sealdex/internal/store"
)

// custodians are the KEKs that configuration allows. The store only chooses among them.
type custodians struct {
	cfg  Config
	byID sync.Map // string to *kek
}

func newCustodians(cfg Config) *custodians { return &custodians{cfg: cfg} }

func (c *custodians) identify(ctx context.Context, wrapper custody.KeyWrapper) (*kek, error) {
	id, err := retry.Call(ctx, observed(c.cfg, "id", wrapper.ID))
	if err != nil {
		return nil, err
	}
	return &kek{id: id, wrapper: wrapper, cfg: &c.cfg}, nil
}

// find returns the configured KEK with the given ID. It asks every custodian at once, so that one
// which is down delays no other.
func (c *custodians) find(ctx context.Context, id string) (*kek, error) {
	if found, ok := c.byID.Load(id); ok {
		return found.(*kek), nil
	}
	asking, stop := context.WithCancel(ctx)
	defer stop()
	answers := make([]string, len(c.cfg.Custodians))
	errs := make([]error, len(c.cfg.Custodians))
	var wg sync.WaitGroup
	for i, wrapper := range c.cfg.Custodians {
		wg.Go(func() {
			k, err := c.identify(asking, wrapper)
			if errs[i] = err; err != nil {
				answers[i] = fmt.Sprintf("custodian %d: %v", i+1, err)
				return
			}
			answers[i] = fmt.Sprintf("custodian %d is %s", i+1, k.id)
			if k.id == id {
				k.position = i
				c.byID.LoadOrStore(id, k)
				stop()
			}
		})
	}
	wg.Wait()
	if found, ok := c.byID.Load(id); ok {
		return found.(*kek), nil
	}

	// A custodian that did not give its ID may be the one.
	met := func(target error) bool {
		return slices.ContainsFunc(errs, func(err error) bool { return errors.Is(err, target) })
	}
	heard := strings.Join(answers, "; ")
	switch {
	case ctx.Err() != nil:
		return nil, base.Errorf(base.ErrUnavailable, "the KEK %q was not reached (%s): %w", id, heard, ctx.Err())
	case met(base.ErrUnavailable):
		return nil, base.Errorf(base.ErrUnavailable, "the KEK %q was not reached (%s)", id, heard)
	case met(base.ErrDenied):
		return nil, base.Errorf(base.ErrDenied, "the KEK %q was not granted (%s)", id, heard)
	}
	return nil, base.Errorf(base.ErrRecoveryRequired,
		"the KEK %q is not among those configured (%s); add it to the custody list, or recover it from escrow", id, heard)
}

// prove returns the descriptor's KEK once it has unwrapped the check value, and the integrity key
// from inside that. An ID alone proves nothing: a key can be made again under its old name.
func (c *custodians) prove(ctx context.Context, d store.Descriptor) (*kek, []byte, error) {
	k, err := c.find(ctx, d.KEK)
	if err != nil {
		return nil, nil, err
	}
	integrityKey, err := k.unwrapCheck(ctx, d.Check)
	if err != nil {
		if twin, integrityKey := c.proveTwin(ctx, d, k); twin != nil {
			return twin, integrityKey, nil
		}
	}
	if errors.Is(err, custody.ErrWrongKey) {
		err = base.Errorf(base.ErrRecoveryRequired,
			"the KEK %s does not open the instance's check value (%w); restore the original key, or the database from a backup", k.id, err)
	}
	return k, integrityKey, err
}

// proveTwin tries the other custodians with the same ID, such as another region of one key, and
// prefers from then on the one that works.
func (c *custodians) proveTwin(ctx context.Context, d store.Descriptor, failed *kek) (*kek, []byte) {
	for i, wrapper := range c.cfg.Custodians {
		if i == failed.position {
			continue
		}
		twin, err := c.identify(ctx, wrapper)
		if err != nil || twin.id != d.KEK {
			continue
		}
		if integrityKey, err := twin.unwrapCheck(ctx, d.Check); err == nil {
			twin.position = i
			c.byID.Store(d.KEK, twin)
			return twin, integrityKey
		}
	}
	return nil, nil
}

// cannotWrap gives a kind to the failure of a KEK that nothing depends on yet.
func cannotWrap(err error) error {
	if errors.Is(err, custody.ErrWrongKey) {
		return base.Errorf(base.ErrInvalid, "the KEK cannot be used: %w", err)
	}
	return err
}
