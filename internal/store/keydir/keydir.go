// Package keydir is a key store in a folder. Each tenant's row is a JSON file, which is replaced
// whole under a lock, so that the command can erase a tenant while the service runs.
package keydir

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/vfs"
	"github.com/sealdex/sealdex/internal/store"
)

// Dir is the folder's path. The first write makes it.
type Dir string

// A file is named by a digest of the tenant, since a name may hold any character. The digest's
// first byte is a folder, so that none grows large.
func file(tenant string) (folder, name string) {
	sum := sha256.Sum256([]byte(tenant))
	return hex.EncodeToString(sum[:1]), hex.EncodeToString(sum[1:16]) + ".json"
}

// Tenant implements store.Tenants.
func (d Dir) Tenant(ctx context.Context, tenant string) (store.Tenant, error) {
	folder, name := file(tenant)
	row, err := d.read(folder, name)
	if errors.Is(err, fs.ErrNotExist) {
		return store.Tenant{Name: tenant}, ctx.Err()
	}
	return row, cmp.Or(ctx.Err(), err)
}

func (d Dir) read(folder, name string) (row store.Tenant, err error) {
	path := filepath.Join(string(d), folder, name)
	text, err := os.ReadFile(path)
	if err != nil {
		return row, failure(err)
	}
	err = json.Unmarshal(text, &row)
	if _, expected := file(row.Name); err != nil || expected != name || row.Revision < 1 {
		return store.Tenant{}, base.Errorf(base.ErrRecoveryRequired, "%s is damaged; move it aside, and run `sealdex tenant restore` with a backup", path)
	}
	return row, nil
}

// SwapTenant implements store.Tenants.
func (d Dir) SwapTenant(ctx context.Context, revision int64, next store.Tenant) error {
	folder, name := file(next.Name)
	folder = filepath.Join(string(d), folder)
	if err := makeDir(folder); err != nil {
		return failure(err)
	}
	lock := flock.New(filepath.Join(folder, "lock"))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return cmp.Or(ctx.Err(), failure(err))
	}
	defer lock.Close()
	switch held, err := d.Tenant(ctx, next.Name); {
	case err != nil:
		return err
	case held.Revision != revision:
		return store.ErrConflict
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	// The draft is the tenant's own, so that its tombstone replaces any which a crash left.
	draft := filepath.Join(folder, name+".new")
	if err := writeFile(draft, text); err != nil {
		return failure(err)
	}
	if err := os.Rename(draft, filepath.Join(folder, name)); err != nil {
		return failure(err)
	}
	return failure(vfs.SyncParent(draft))
}

// makeDir makes a folder and those above it, durably.
func makeDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return vfs.SyncParent(path)
}

func writeFile(path string, text []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	return errors.Join(err, f.Sync(), f.Close())
}

// ScanTenants implements store.Tenants, in the order of the files' names.
func (d Dir) ScanTenants(ctx context.Context, after string, limit int) (rows []store.Tenant, err error) {
	var from string
	if after != "" {
		folder, name := file(after)
		from = folder + name
	}
	for i := range 256 {
		folder := hex.EncodeToString([]byte{byte(i)})
		if folder < from[:min(2, len(from))] {
			continue
		}
		entries, err := os.ReadDir(filepath.Join(string(d), folder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, failure(err)
		}
		for _, entry := range entries {
			if name := entry.Name(); !strings.HasSuffix(name, ".json") || name[0] == '.' || folder+name <= from {
				continue
			}
			row, err := d.read(folder, entry.Name())
			if err := cmp.Or(ctx.Err(), err); err != nil {
				return nil, err
			}
			if row.Name != "" {
				rows = append(rows, row)
			}
			if len(rows) == limit {
				return rows, nil
			}
		}
	}
	return rows, ctx.Err()
}

func failure(err error) error {
	if err == nil {
		return nil
	}
	return base.Errorf(base.ErrUnavailable, "the key store: %w; check its folder and disk", err)
}
