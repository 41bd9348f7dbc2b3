package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
)

func init() { register(65, "tenants", "a whole search and Open, with tenants and without", tenantRows) }

// tenantShare is how many messages of -size there are for each tenant: 100,000 at the usual size.
const tenantShare = 3

func sealingSchema(tenants bool) schema.Schema {
	return schema.Schema{Purposes: map[string]schema.Purpose{sealPurpose: {}}, Tenants: schema.Tenants{Enabled: tenants}}
}

func tenantRows(b *bench) error {
	if err := b.tenantSearchRow(); err != nil {
		return err
	}
	if err := b.tenantOpenRows("embedded", func() (string, error) { return "", nil }); err != nil {
		return err
	}
	err := b.tenantOpenRows("on Postgres", b.newDatabase)
	if why, ok := errors.AsType[skipped](err); ok {
		b.note("Skipped Open with tenants on Postgres: %s.", why)
		return nil
	}
	return err
}

func (b *bench) tenantSearchRow() error {
	w := b.synthetic()
	without, err := w.sealdex()
	if err != nil {
		return err
	}
	with, err := b.newInstance(engine.Config{Schema: sealingSchema(true)})
	if err != nil {
		return err
	}
	if err := fill(b.ctx, with.messages(), w.records); err != nil {
		return err
	}
	ours, theirs := with.searchTrial(w.distinctive, fewOpened), without.searchTrial(w.distinctive, fewOpened)
	if err := alternate(ours, theirs); err != nil {
		return err
	}
	for i, hits := range ours.answers {
		if fmt.Sprint(hits) != fmt.Sprint(theirs.answers[i]) {
			return fmt.Errorf("%q has other hits for a tenant", w.distinctive.queries[i])
		}
	}
	b.add(row{"Whole search, embedded, 20 opened, a tenant's key loaded, p50", "itself without tenants",
		duration(ours.timings().p50()), duration(theirs.timings().p50()), within(1.1), false})
	return checkHits(w, w.distinctive, fewOpened, ours.answers)
}

func (b *bench) tenantOpenRows(store string, newDatabase func() (string, error)) error {
	const rounds = 21
	tenants := b.size / tenantShare
	var opens []func() (time.Duration, error)
	var heaps []int64
	for _, n := range []int{tenants, 0} {
		database, err := newDatabase()
		if err != nil {
			return err
		}
		in, err := b.newInstance(engine.Config{Schema: sealingSchema(true), PostgresURL: database})
		if err != nil {
			return err
		}
		if n > 0 {
			if err := b.addTenants(in, store, n); err != nil {
				return err
			}
		}
		heap, err := in.heapOfOpen()
		if err != nil {
			return err
		}
		heaps = append(heaps, heap)
		opens = append(opens, func() (time.Duration, error) {
			if err := in.Close(); err != nil {
				return 0, err
			}
			return timeOnce("open", func() error { return in.start(engine.Open) })
		})
	}
	took, err := medians(rounds, opens...)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("Open with %d tenants, %s", tenants, store)
	b.add(
		row{work, "itself with none", duration(took[0]), duration(took[1]), within(1.5), false},
		row{work + ", live heap", "itself with none", memory(heaps[0]), memory(heaps[1]), within(1.5), false},
	)
	return nil
}

// heapOfOpen returns what opening the instance adds to the live heap. It takes a median, since what
// earlier work held may be let go during any one try.
func (in *instance) heapOfOpen() (int64, error) {
	added := make([]int64, 5)
	for i := range added {
		if err := in.Close(); err != nil {
			return 0, err
		}
		in.Engine = nil
		before := liveHeap()
		if err := in.start(engine.Open); err != nil {
			return 0, err
		}
		added[i] = liveHeap() - before
	}
	slices.Sort(added)
	if middle := added[len(added)/2]; middle > 0 {
		return middle, nil
	}
	return 0, errors.New("the heap did not hold still while Open was measured")
}

// countedKEK counts the calls that would reach a custodian.
type countedKEK struct {
	custody.KeyWrapper
	calls *atomic.Int64
}

func (k countedKEK) Wrap(ctx context.Context, secret []byte, b custody.Binding) ([]byte, error) {
	k.calls.Add(1)
	return k.KeyWrapper.Wrap(ctx, secret, b)
}

func (k countedKEK) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	k.calls.Add(1)
	return k.KeyWrapper.Unwrap(ctx, wrapped, b)
}

// addTenants gives n tenants their roots, and then seals again for some that have left memory. It fails
// if any of that calls the custodian, or if the later seals write to a key store in Postgres.
func (b *bench) addTenants(in *instance, store string, n int) error {
	var calls atomic.Int64
	if err := in.Close(); err != nil {
		return err
	}
	if err := in.start(func(ctx context.Context, config engine.Config) (*engine.Engine, error) {
		config.Custody = []custody.KeyWrapper{countedKEK{config.Custody[0], &calls}}
		return engine.Open(ctx, config)
	}); err != nil {
		return err
	}
	atOpen := calls.Load()
	took, err := timeOnce("mint", func() error { return in.sealForTenants(n) })
	if err != nil {
		return err
	}
	before, errBefore := in.keyRowVersions()
	errSealing := in.sealForTenants(n / 10)
	after, errAfter := in.keyRowVersions()
	switch err := errors.Join(errBefore, errSealing, errAfter); {
	case err != nil:
		return err
	case calls.Load() != atOpen:
		return fmt.Errorf("%d ordinary tenants made %d custodian calls", n, calls.Load()-atOpen)
	case after != before:
		return errors.New("sealing for tenants that have roots wrote to the key store")
	}
	b.note("Giving %d tenants their roots, %s, took %.1f s and no custodian call.", n, store, took.Seconds())
	return nil
}

// keyRowVersions returns a digest that changes with any write to a row of keys in Postgres.
func (in *instance) keyRowVersions() (digest string, err error) {
	if in.config.PostgresURL == "" {
		return "", nil
	}
	conn, err := pgx.Connect(in.ctx, in.config.PostgresURL)
	if err != nil {
		return "", err
	}
	defer conn.Close(in.ctx)
	err = conn.QueryRow(in.ctx, `
		SELECT md5(string_agg(version, ' ' ORDER BY version))
		FROM (SELECT xmin::text FROM sealdex.tenants UNION ALL SELECT xmin::text FROM sealdex.content_keys) AS r (version)`).Scan(&digest)
	return digest, err
}

// sealForTenants seals a value for each of the first n tenants.
func (in *instance) sealForTenants(n int) error {
	const writers = 256 // so that they share the syncs
	field, err := in.Field(sealPurpose)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(writers)
	for i := range n {
		group.Go(func() error {
			_, err := field.For(fmt.Sprint("tenant-", i)).Seal(in.ctx, engine.Key("first"), []byte("hello"))
			return err
		})
	}
	return group.Wait()
}
