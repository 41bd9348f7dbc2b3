package postgres

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
	"github.com/sealdex/sealdex/internal/store"
)

const tenantColumns = `SELECT name, revision, roots, sealed, tombstone, rewraps FROM {schema}.tenants `

// Tenant implements store.Tenants. Rows share the keys' connections, since a seal may need one.
func (s *Store) Tenant(ctx context.Context, name string) (store.Tenant, error) {
	return s.tenantReads.Do(ctx, name)
}

func (s *Store) readTenants(ctx context.Context, names []string) ([]store.Tenant, error) {
	found, err := s.tenants(ctx, `WHERE name = ANY ($1)`, names)
	byName := make(map[string]store.Tenant, len(found))
	for _, row := range found {
		byName[row.Name] = row
	}
	rows := make([]store.Tenant, len(names))
	for i, name := range names {
		rows[i] = byName[name]
		rows[i].Name = name
	}
	return rows, err
}

// ScanTenants implements store.Tenants.
func (s *Store) ScanTenants(ctx context.Context, after string, limit int) ([]store.Tenant, error) {
	return s.tenants(ctx, `WHERE name > $1 ORDER BY name LIMIT $2`, after, limit)
}

func (s *Store) tenants(ctx context.Context, clause string, args ...any) (rows []store.Tenant, err error) {
	err = s.read(ctx, s.keyPool, func() (err error) {
		rows, err = pg.Collect(ctx, s.keyPool, func(row pgx.CollectableRow) (t store.Tenant, err error) {
			err = row.Scan(&t.Name, &t.Revision, &t.Roots, &t.Sealed, &t.Tombstone, &t.Rewraps)
			if len(t.Roots) == 0 {
				t.Roots = nil
			}
			return t, err
		}, s.schema.SQL(tenantColumns+clause), args...)
		return err
	})
	return rows, restoring(err)
}

// SwapTenant implements store.Tenants.
func (s *Store) SwapTenant(ctx context.Context, revision int64, next store.Tenant) error {
	if revision == 0 {
		added, err := s.tenantAdds.Do(ctx, next)
		if err == nil && !added {
			return store.ErrConflict
		}
		return err
	}
	const statement = `UPDATE {schema}.tenants SET revision = $2, roots = $3, sealed = $4, tombstone = $5, rewraps = $6 WHERE name = $1 AND revision = $7`
	roots := append([]uuid.UUID{}, next.Roots...)
	return restoring(s.write(ctx, s.keyPool, func(tx pgx.Tx) error {
		if err := s.requireKeysOf(ctx, tx, next); err != nil {
			return err
		}
		if err := s.swap(ctx, tx, statement, next.Name, next.Revision, roots, next.Sealed, next.Tombstone, next.Rewraps, revision); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, s.schema.SQL(`
			WITH removed AS (DELETE FROM {schema}.tenant_roots WHERE tenant = $1 AND id <> ALL ($2))
			INSERT INTO {schema}.tenant_roots SELECT unnest($2::uuid[]), $1 ON CONFLICT DO NOTHING`), next.Name, roots)
		return err
	}))
}

// requireKeysOf refuses a row that is sealed under a key which a restore has removed, since all of the
// tenant's content would be lost with that key. A key store apart has copies of those keys in its header.
func (s *Store) requireKeysOf(ctx context.Context, tx pgx.Tx, rows ...store.Tenant) error {
	if s.cfg.keyStore {
		return nil
	}
	envelopes := make([][]byte, len(rows))
	for i, row := range rows {
		envelopes[i] = row.Sealed
	}
	return s.requireKeys(ctx, tx, envelopes...)
}

// addTenants inserts the rows whose names are free, and reports which. Of two with one name, the first counts.
func (s *Store) addTenants(ctx context.Context, rows []store.Tenant) ([]bool, error) {
	first := map[string]int{}
	var distinct []store.Tenant
	for i, row := range rows {
		if _, twice := first[row.Name]; !twice {
			first[row.Name], distinct = i, append(distinct, row)
		}
	}
	text, err := json.Marshal(distinct)
	if err != nil {
		return nil, err
	}
	var names []string
	err = s.write(ctx, s.keyPool, func(tx pgx.Tx) (err error) {
		if err := s.requireKeysOf(ctx, tx, distinct...); err != nil {
			return err
		}
		// They go in order of name, so that two replicas which add the same ones cannot deadlock.
		names, err = pg.Collect(ctx, tx, pgx.RowTo[string], s.schema.SQL(`
			WITH added AS (
				INSERT INTO {schema}.tenants
				SELECT name, revision, coalesce(roots, '{}'), decode(sealed, 'base64'), tombstone, coalesce(rewraps, 0)
				FROM jsonb_to_recordset($1::text::jsonb) AS r (name text, revision bigint, roots uuid[], sealed text, tombstone jsonb, rewraps bigint)
				ORDER BY name ON CONFLICT (name) DO NOTHING RETURNING name, roots),
			listed AS (INSERT INTO {schema}.tenant_roots SELECT unnest(roots), name FROM added ON CONFLICT DO NOTHING)
			SELECT name FROM added`), string(text))
		return err
	})
	added := make([]bool, len(rows))
	for _, name := range names {
		added[first[name]] = true
	}
	return added, restoring(err)
}

// KeyStore is a key store in a database of its own. It has the two tables of tenants and no others.
type KeyStore struct{ s *Store }

// keyStoreSchema is apart from DefaultSchema, so that the database may hold another instance.
const keyStoreSchema = "sealdex_keys"

//go:embed migrations/002_0tenants.sql
var keyStoreSQL string

// OpenKeyStore connects when it is first used.
func OpenKeyStore(url string) (*KeyStore, error) {
	s, err := connect(Config{URL: url, Schema: keyStoreSchema, keyStore: true})
	if err != nil {
		return nil, err
	}
	return &KeyStore{s}, s.Activate(context.Background(), []byte{}) // it keeps nothing that it must authenticate
}

// prepare makes the tables if they are missing, and otherwise needs no right to.
func (k *KeyStore) prepare(ctx context.Context) error {
	return k.s.write(ctx, k.s.keyPool, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, k.s.schema.Lock("upgrade")); err != nil {
			return err
		}
		if exists, err := k.exists(ctx, tx); err != nil || exists {
			return err
		}
		_, err := tx.Exec(ctx, k.s.schema.SQL("CREATE SCHEMA IF NOT EXISTS {schema};\n"+keyStoreSQL))
		return err
	})
}

func (k *KeyStore) exists(ctx context.Context, q pg.Querier) (exists bool, err error) {
	err = q.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_catalog.pg_tables WHERE schemaname = $1 AND tablename = 'tenants')`, keyStoreSchema).Scan(&exists)
	return exists, err
}

// Tenant implements store.Tenants. A database without the tables has no header, like any empty key store.
func (k *KeyStore) Tenant(ctx context.Context, name string) (store.Tenant, error) {
	if name == "" {
		if exists, err := k.exists(ctx, k.s.keyPool); err != nil || !exists {
			return store.Tenant{}, k.s.failure(ctx, err)
		}
	}
	row, err := k.s.Tenant(ctx, name)
	if errors.Is(err, errSchemaMissing) {
		err = base.Errorf(base.ErrUnavailable, "the tenants' key store has lost its tables; unless its database is being restored, run `sealdex tenant restore` with its backup")
	}
	return row, err
}

// SwapTenant implements store.Tenants.
func (k *KeyStore) SwapTenant(ctx context.Context, revision int64, next store.Tenant) error {
	if next.Name == "" {
		if err := k.prepare(ctx); err != nil {
			return err
		}
	}
	return k.s.SwapTenant(ctx, revision, next)
}

// ScanTenants implements store.Tenants.
func (k *KeyStore) ScanTenants(ctx context.Context, after string, limit int) ([]store.Tenant, error) {
	return k.s.ScanTenants(ctx, after, limit)
}

// Close releases the connections.
func (k *KeyStore) Close() error { return k.s.Close() }

// SameDatabase reports whether the key store is in the content's own database, and so in its dumps.
// An advisory lock belongs to one database, so the test holds whatever names the two are reached by.
func (k *KeyStore) SameDatabase(ctx context.Context, content *Store) (same bool, err error) {
	probe := k.s.schema.Lock(uuid.NewString())
	err = pgx.BeginTxFunc(ctx, k.s.keyPool, snapshot, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, probe); err != nil {
			return err
		}
		return content.keyPool.QueryRow(ctx, `SELECT NOT pg_try_advisory_xact_lock($1)`, probe).Scan(&same)
	})
	return same, k.s.failure(ctx, err)
}
