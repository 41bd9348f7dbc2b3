// Package config reads sealdex.toml into an [engine.Config], so that a host and the sealdex
// command share one description of an instance. Start with [Load].
package config

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
)

// Load reads the file at path, and opens the custodians that it lists with mux. It contacts
// neither them nor the store.
//
// An unknown key is an error. Outside the declarations of purposes, corpora and tables, ${NAME}
// in a string stands for an environment variable, which must be set. Relative paths, those of
// file: secrets too, start from the file's folder. No error repeats a URL or a variable's value.
//
// A missing file is [engine.ErrNotInitialised], and a faulty one [engine.ErrInvalid].
func Load(ctx context.Context, path string, mux custody.Mux) (engine.Config, error) {
	f, err := read(path)
	if err != nil {
		return engine.Config{}, err
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return engine.Config{}, err
	}
	r := resolver{folder: folder}
	f.Schema.Tenants = schema.Tenants{Enabled: f.Tenants.Enabled, Separator: f.Tenants.Separator}
	cfg := f.config(&r)
	cfg.Tenants = f.tenants(ctx, &r, mux)
	for i, url := range f.Custody {
		url = r.text("custody", url)
		if url == "" && f.Custody[i] != "" {
			continue
		}
		if kek, err := mux.Open(ctx, r.custodian(url)); err != nil {
			r.fail("custody", "entry %d: %s", i+1, base.Problem(err))
		} else {
			cfg.Custody = append(cfg.Custody, kek)
		}
	}
	if f.check(&r); len(r.problems) > 0 {
		err := base.Errorf(base.ErrInvalid, "%s: %s", path, strings.Join(r.problems, "\n"+path+": "))
		return engine.Config{}, errors.Join(err, custody.Close(cfg.Custody...))
	}
	return cfg, nil
}

func (f *file) config(r *resolver) engine.Config {
	return engine.Config{
		Instance:        r.text("instance", f.Instance),
		Release:         f.Release,
		Schema:          f.Schema,
		Dir:             r.path("store.dir", f.Store.Dir),
		PostgresURL:     r.text("store.postgres", f.Store.Postgres),
		PostgresSchema:  r.text("store.schema", f.Store.Schema),
		BackupRetention: r.retention("store.backup_retention", f.Store.BackupRetention),
		AuditRetention:  r.retention("audit.retention", f.Audit.Retention),
		CacheDir:        r.path("cache.dir", f.Cache.Dir),
		CacheBytes:      r.size("cache.size", f.Cache.Size),
		Keys: engine.KeyOptions{
			MaxSeals: f.Keys.MaxSeals,
			MaxAge:   r.duration("keys.max_age", f.Keys.MaxAge),
			Recheck:  r.duration("keys.recheck", f.Keys.Recheck),
		},
		Indexes: engine.IndexOptions{
			MemoryBytes:  r.size("indexes.memory", f.Indexes.Memory),
			FlushRecords: f.Indexes.FlushRecords,
			FlushAfter:   r.duration("indexes.flush_after", f.Indexes.FlushAfter),
			EvictAfter:   r.duration("indexes.evict_after", f.Indexes.EvictAfter),
			EraseAfter:   r.duration("indexes.erase_after", f.Indexes.EraseAfter),
			SweepEvery:   r.duration("indexes.sweep_every", f.Indexes.SweepEvery),
		},
	}
}

func (f *file) tenants(ctx context.Context, r *resolver, mux custody.Mux) (o engine.TenantOptions) {
	t := f.Tenants
	if !t.Enabled {
		if t.Separator+t.Postgres+t.Dir+t.BackupRetention != "" || len(t.Custody) > 0 {
			r.fail("[tenants]", "has settings and is not on; add enabled = true, or remove the section")
		}
		return o
	}
	o = engine.TenantOptions{
		PostgresURL: r.text("tenants.postgres", t.Postgres), Dir: r.path("tenants.dir", t.Dir),
		BackupRetention: r.retention("tenants.backup_retention", t.BackupRetention),
		Custody:         map[string]string{}, Open: mux.Open,
	}
	for _, name := range slices.Sorted(maps.Keys(t.Custody)) {
		o.Custody[name] = r.custodian(r.text("tenants.custody."+name, t.Custody[name]))
		// Opening does no I/O, and a mistyped URL is better found now than at the tenant's first write.
		kek, err := mux.Open(ctx, o.Custody[name])
		if err == nil {
			err = custody.Close(kek)
		}
		if err != nil {
			r.fail("tenants.custody."+name, "%s", base.Problem(err))
		}
	}
	return o
}

// check accepts a file with no store, since its host may supply a pool.
func (f *file) check(r *resolver) {
	if f.Instance == "" {
		r.fail("instance", `is missing; add a line such as instance = "acme" above the first [section]`)
	}
	if len(f.Custody) == 0 {
		r.fail("custody", `is missing; add a line such as custody = ["env:SEALDEX_KEK"] above the first [section]`)
	}
	if f.Store.Dir != "" && f.Store.Postgres != "" {
		r.fail("[store]", "has both dir and postgres; remove one")
	}
	if err := f.Validate(); err != nil {
		r.problems = append(r.problems, base.Problem(err))
	}
}
