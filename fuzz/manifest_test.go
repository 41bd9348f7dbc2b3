package fuzz_test

import (
	"bytes"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/index"
	"github.com/sealdex/sealdex/internal/records"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// FuzzManifest seals arbitrary bytes as an index's manifest, beside a sound segment that "SEGMENT"
// stands for. Whatever they say, a search must succeed and show only stored as they were put.
func FuzzManifest(f *testing.F) {
	ctx, name := f.Context(), store.Index{Namespace: "a", Corpus: "notes"}
	eng := enginetest.Create(f, enginetest.Embedded(f))
	parts, ix := enginetest.Parts(eng), eng.Index(name.Namespace, name.Corpus)
	texts := map[string]string{"gone": "apple"}
	for _, id := range []string{"1", "2", "3", "4", "5", "6"} {
		texts[id] = "apple " + id
	}
	var stored []search.Record
	for id, text := range texts {
		stored = append(stored, search.Record{ID: id, Text: text})
	}
	enginetest.Check(f, ix.Put(ctx, stored...))
	enginetest.Check(f, ix.Flush(ctx))
	enginetest.Check(f, ix.Delete(ctx, "gone"))
	enginetest.Check(f, ix.Flush(ctx))
	delete(texts, "gone")

	open := func(purpose string, id uuid.UUID, sealed []byte) []byte {
		return enginetest.Must(parts.Ring.Open(ctx, purpose, records.Key(name, id.String()), sealed))(f)
	}
	head := enginetest.Must(parts.Store.Changes(ctx, name, store.Cursor{}))(f)
	sound := open(index.ManifestPurpose, head.Cursor.Head.Manifest, head.Manifest)
	segmentID := enginetest.Must(index.DecodeManifest(sound))(f).Segments[0].ID
	segment := open(index.SegmentPurpose, segmentID, enginetest.Must(parts.Store.Segment(ctx, name, segmentID))(f))

	sound = bytes.ReplaceAll(sound, []byte(segmentID.String()), []byte("SEGMENT"))
	f.Add(sound)
	for _, more := range []string{`"rebuilding":true`, `"unreadable":[{"id":"1","known":true,"tags":{"a":["b"]}}]`, `"segments":[{"id":"SEGMENT"},{"id":"SEGMENT"}]`} {
		f.Add(append(bytes.Clone(sound[:len(sound)-1]), ","+more+"}"...))
	}

	f.Fuzz(func(t *testing.T, manifest []byte) {
		seal := func(purpose string, id uuid.UUID, plain []byte) []byte {
			return enginetest.Must(parts.Ring.Seal(ctx, index.Class, purpose, records.Key(name, id.String()), plain))(t)
		}
		c := store.Commit{Base: enginetest.Must(parts.Store.Changes(ctx, name, store.Cursor{}))(t).Cursor.Head, ManifestID: uuid.New()}
		id := uuid.New()
		manifest = bytes.ReplaceAll(manifest, []byte("SEGMENT"), []byte(id.String()))
		c.Manifest = seal(index.ManifestPurpose, c.ManifestID, manifest)
		c.Add = []store.Segment{{ID: id, Envelope: seal(index.SegmentPurpose, id, segment)}}
		enginetest.Check(t, parts.Store.Commit(ctx, name, c))

		seen := map[string]bool{}
		for _, hit := range enginetest.Must(ix.Search(ctx, search.Query{Text: "apple"}))(t).Hits {
			if hit.Text != texts[hit.ID] || seen[hit.ID] {
				t.Fatalf("got %+v", hit)
			}
			seen[hit.ID] = true
		}
	})
}

// FuzzRecord checks that whatever decodes as a record's plaintext survives being written again.
func FuzzRecord(f *testing.F) {
	f.Add(records.Append(nil, &search.Record{}))
	f.Add(records.Append(nil, &search.Record{
		Text: "text", Time: time.Unix(1e9, 1), Tags: search.Tags{"a": {"b", ""}, "c": {}},
		Data: []byte{0}, Vector: []float32{1, 2}, Model: "model", Fields: []search.Field{{Name: "title", Text: "a"}, {Name: "b"}},
	}))
	f.Fuzz(func(t *testing.T, plain []byte) {
		first, err := records.Decode("id", plain)
		if err != nil {
			return
		}
		written := records.Append(nil, &first)
		second, err := records.Decode("id", written)
		sameVector := bytes.Equal(records.AppendVector(nil, first.Vector), records.AppendVector(nil, second.Vector))
		first.Vector, second.Vector = nil, nil // a NaN is not equal to itself
		if err != nil || !sameVector || !reflect.DeepEqual(first, second) || len(written) > len(plain)+1 {
			t.Fatalf("%+v became %+v, %v", first, second, err)
		}
	})
}
