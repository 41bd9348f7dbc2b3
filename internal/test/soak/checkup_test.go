package soak

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// checkUp ends a round. With the writers stopped, it checks everything on every replica.
func (s *soak) checkUp() {
	s.paused(func() {
		time.Sleep(s.settings.Lease) // so that every replica must have heard of each erasure and failover
		db := enginetest.Must(pgx.Connect(s.ctx, s.primary.URL("postgres")))(s)
		defer db.Close(s.ctx)

		live, leaving := s.tenants.list()
		for _, t := range leaving {
			s.wantErased(t)
		}
		for _, t := range live {
			s.wantWhole(t)
		}
		s.insist(pick(s.random, s.replicas[:]), Request{Action: "verify"})
		s.insist(pick(s.random, s.replicas[:]), Request{Action: "prune events"})
		for _, t := range leaving {
			s.clearAway(db, t)
		}
		s.tenants.forgetLeaving()
		for _, r := range s.replicas {
			s.insist(r, Request{Action: "health"})
		}
		s.measure(db)
		s.upsets.Add(1)
	})
}

// wantWhole reads each of a tenant's records on each replica.
func (s *soak) wantWhole(t *tenant) {
	for _, r := range s.replicas {
		for _, w := range s.writers {
			for _, corpus := range corpora {
				how := pick(s.random, readNames)
				s.eventually(func() error {
					answered, err := w.read(r, t, corpus, how)
					s.check(err)
					if !answered {
						return fmt.Errorf("%s does not answer for %s", r.name, t.name)
					}
					return nil
				})
			}
		}
	}
}

func (s *soak) wantErased(t *tenant) {
	for _, r := range s.replicas {
		for _, corpus := range corpora {
			req := Request{Action: pick(s.random, readNames), Tenant: t.name, Corpus: corpus, IDs: s.writers[0].ids(t)}
			s.eventually(func() error {
				rep := r.ask(s.ctx, req)
				switch rep.Outcome {
				case erased:
					return nil
				case unavailable:
					return unexpected(req, rep)
				}
				s.check(fmt.Errorf("%s has not obeyed an erasure: %w", r.name, unexpected(req, rep)))
				return nil
			})
		}
	}
}

// clearAway deletes an erased tenant's rows, as its host would, and waits for the engine to keep nothing
// but the tombstone. It erases again first, since a failover or a write in flight may have left ciphertext.
func (s *soak) clearAway(db *pgx.Conn, t *tenant) {
	req := Request{Action: "erase", Tenant: t.name}
	s.insist(s.elder(), req)
	enginetest.Must(db.Exec(s.ctx, `DELETE FROM messages WHERE id / 10000 = $1`, t.number))(s)
	for _, w := range s.writers {
		w.forget(t)
	}
	s.eventually(func() error {
		// An engine that is not used does not sweep.
		s.insist(s.elder(), Request{Action: "rank", Tenant: "bystander", Corpus: own})
		var tables []string
		s.check(db.QueryRow(s.ctx, `SELECT array_agg(DISTINCT name) FROM (
			SELECT 'records', namespace FROM sealdex.records UNION ALL SELECT 'changes', namespace FROM sealdex.changes UNION ALL
			SELECT 'segments', namespace FROM sealdex.index_segments UNION ALL SELECT 'manifests', namespace FROM sealdex.index_manifests
		) kept (name, namespace) WHERE namespace = $1`, req.namespace()).Scan(&tables))
		if len(tables) > 0 {
			return fmt.Errorf("%s is erased, and still has %v", t.name, tables)
		}
		return nil
	})
}

// wantNoPlaintext searches a server's tables, WAL and log, or a replica's cache.
func (s *soak) wantNoPlaintext(dir string) {
	s.check(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte(secretWord)) {
			err = errors.Join(err, fmt.Errorf("%s holds plaintext", path))
		}
		return err
	}))
}
