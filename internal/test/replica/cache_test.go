package replica

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/index/cache"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestTheCacheSparesDownloadsAndChangesNoAnswer(t *testing.T) {
	s := newService(t)
	dir := t.TempDir()
	path, cached := filepath.Join(dir, cache.FileName), func(cfg *engine.Config) { cfg.CacheDir = dir }
	answer := func(r *replica) search.Results {
		return enginetest.Must(r.Index(agent, tracked).Search(t.Context(), search.Query{Text: "apple pear"}))(t)
	}
	a := s.replica()
	for id, text := range []string{"apple", "apple and pear", "a pear, a pear"} {
		a.write(id, text)
		a.flush()
	}
	want, segments := answer(a), int64(s.count(`SELECT count(*) FROM sealdex.index_segments WHERE corpus = 'messages'`))
	restart := func(downloads func(int64) bool) {
		t.Helper()
		r := s.replica(cached)
		if got := answer(r); len(got.Hits) != 3 || !reflect.DeepEqual(got, want) {
			t.Fatalf("found %+v; want %+v", got, want)
		}
		if stats := r.Stats(); !downloads(stats.CacheMisses) {
			t.Fatalf("%d of %d segments were downloaded", stats.CacheMisses, segments)
		}
		s.check(r.Close())
	}
	all, none, some := func(n int64) bool { return n == segments }, func(n int64) bool { return n == 0 }, func(n int64) bool { return n > 0 }
	restart(all)

	t.Log("warm, with the segments out of reach")
	s.exec(`ALTER TABLE sealdex.index_segments RENAME TO hidden`)
	restart(none)
	s.exec(`ALTER TABLE sealdex.hidden RENAME TO index_segments`)

	t.Log("locked")
	holder := s.replica(cached)
	restart(all)
	s.check(holder.Close())

	var envelope []byte
	s.check(s.db.QueryRow(t.Context(), `SELECT substr(envelope, 30, 16) FROM sealdex.index_segments WHERE corpus = 'messages'`).Scan(&envelope))
	whole := enginetest.Must(os.ReadFile(path))(t)
	for name, damaged := range map[string][]byte{
		"garbage":          bytes.Repeat([]byte("garbage"), 10_000),
		"truncated":        whole[:3*4096],
		"a segment edited": bytes.ReplaceAll(whole, envelope, make([]byte, len(envelope))),
	} {
		t.Log(name)
		s.check(os.WriteFile(path, damaged, 0o600))
		restart(some)
		restart(none)
	}
}

// forms returns a secret as it is, in hex, and in base64 at each alignment.
func forms(secret []byte) [][]byte {
	all := [][]byte{secret, hex.AppendEncode(nil, secret)}
	for skip := range 3 {
		whole := secret[skip:]
		all = append(all, base64.StdEncoding.AppendEncode(nil, whole[:len(whole)/3*3]))
	}
	return all
}

func TestNeitherADumpNorTheCacheHoldsContentOrKeys(t *testing.T) {
	const canary, stem, tag = "Xylophagously", "xylophag", "quokkaberry"
	vector := []float32{0.123456789, -98765.4321, 3.14159e-7}
	s := newService(t)
	dir := t.TempDir()
	a := s.replica(func(cfg *engine.Config) { cfg.CacheDir = dir })
	embedding := enginetest.Must(a.Field("messages.embedding"))(t)
	for id := range 2 { // one is flushed, and one stays in the log
		a.flush()
		a.write(id, canary+" they went")
		s.exec(`UPDATE messages SET embedding_sealed = $2 WHERE id = $1`, id, enginetest.Must(embedding.SealVector(t.Context(), engine.Key(id), vector))(t))
		s.check(a.Index(agent, own).Put(t.Context(), search.Record{ID: fmt.Sprint(id), Text: canary, Vector: vector, Tags: search.Tags{"topic": {tag}}}))
	}
	a.want(stem+"*", 0, 1)
	audited := a.As(engine.Reader{Actor: "ann", Grants: []engine.Grant{{AllNamespaces: true}}}).Index(agent, tracked)
	for _, q := range []search.Query{{Text: canary}, {Vector: vector}} {
		if ids := enginetest.IDs(t, audited, q); len(ids) != 2 {
			t.Fatalf("found %v", ids)
		}
	}

	secrets := map[string][]byte{
		"the canary": []byte(canary), "its stem": []byte(stem), "a sealed tag": []byte(tag), "the KEK": []byte(s.secret),
		"the vector": enginetest.Must(binary.Append(nil, binary.LittleEndian, vector))(t), "the vector as text": []byte("98765.4"),
	}
	s.check(enginetest.Parts(a.Engine).Ring.Secrets(t.Context(), func(label string, secret []byte) { secrets[label] = bytes.Clone(secret) }))
	s.check(a.Close())
	leaks := func(stored []byte) (found []string) {
		for name, secret := range secrets {
			for _, form := range forms(secret) {
				if bytes.Contains(stored, form) || bytes.Contains(stored, hex.AppendEncode(nil, form)) {
					found = append(found, name)
					break
				}
			}
		}
		return found
	}

	file := enginetest.Must(os.ReadFile(filepath.Join(dir, cache.FileName)))(t)
	var segment []byte
	s.check(s.db.QueryRow(t.Context(), `SELECT substr(envelope, 1, 64) FROM sealdex.index_segments`).Scan(&segment))
	if !bytes.Contains(file, segment) {
		t.Fatal("the cache holds no segment, so it shows nothing")
	}
	if found := append(leaks(file), leaks(pgtest.Dump(t, s.url))...); len(found) > 0 {
		t.Fatalf("in the clear: %q", found)
	}

	s.exec(`CREATE TABLE control (secret bytea)`)
	for _, secret := range secrets {
		s.exec(`INSERT INTO control VALUES ($1)`, secret)
	}
	if found := leaks(pgtest.Dump(t, s.url)); len(found) != len(secrets) {
		t.Fatalf("of %d secrets that were planted, the search finds only %q", len(secrets), found)
	}
}
