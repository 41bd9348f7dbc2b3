package fuzz_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"iter"
	"reflect"
	"sync"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/tool/importer"
)

// imported is a store that keeps records by namespace, corpus and ID.
type imported map[[3]string]search.Record

var importing sync.Mutex

func (s imported) Put(_ context.Context, to importer.Target, records []search.Record) error {
	importing.Lock()
	defer importing.Unlock()
	for _, rec := range records {
		s[[3]string{to.Namespace, to.Corpus, rec.ID}] = rec
	}
	return nil
}

func (s imported) GetAll(_ context.Context, from importer.Target, ids []string) iter.Seq2[search.Record, error] {
	return func(yield func(search.Record, error) bool) {
		importing.Lock()
		defer importing.Unlock()
		for _, id := range ids {
			if rec, ok := s[[3]string{from.Namespace, from.Corpus, id}]; ok && !yield(rec, nil) {
				return
			}
		}
	}
}

func (imported) Tokens(_ context.Context, _ string, value []byte) ([][]byte, error) {
	digest := sha256.Sum256(value)
	return [][]byte{digest[:]}, nil
}

// FuzzImport holds any file to three promises: the summary counts what was stored, a second run
// adds nothing, and what was stored survives export and import unchanged.
func FuzzImport(f *testing.F) {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write([]byte("id\ttext\n1\thello\n"))
	_ = w.Close()
	for _, seed := range []string{
		`{"id":1,"text":"hello","time":"2024-03-01 09:30:00+01","room":["a",2],"v":[1,0.5]}` + "\n" + `{"text":"again"}`,
		"[\n{\"text\":[\"a\",\"b\"],\"time\":1709285400.5,\"tags\":{\"a\":[]}},\n{\"text\":\"\\ud83d\"}]",
		`{"namespace":"n","corpus":"c","id":"1","text":"","tags":{"a":[""]},"data":"AAE=","model":"m","vector":[1e-30]}`,
		"\uFEFFTitle\r\nID; Text;time;room;v\r\n1;\"a\r\n\"\"b\"\"\";13.02.2024 9:30 PM;x;[1]\r\n;;;;\r\n",
		"13/05/2020, 09:14 - u1: one\ntwo\n[13/05/2020, 09:14:00] u2: three",
		"{\n\"m\":[{\"id\":1,\"text\":[\"a\",{\"type\":\"bold\",\"text\":\"b\"}]},{\"id\":1}],\"z\":{}}",
		"plain\nplain\n\n[lines]",
		"\xff\xfeh\x00i\x00\n\x00",
		zipped.String(),
	} {
		f.Add([]byte(seed), uint8(0))
		f.Add([]byte(seed), uint8(0b11000))
		f.Add([]byte(seed), uint8(0b100000))
	}
	f.Fuzz(func(t *testing.T, file []byte, choices uint8) {
		name := []string{"-", "a.json", "a.csv", "a.tsv"}[choices&3]
		opts := importer.Options{Target: importer.Target{Namespace: "n", Corpus: "c"}, NoQuotes: choices&4 != 0}
		if choices&8 != 0 {
			opts.Tags, opts.Vector, opts.Dates = []string{"room"}, "v", importer.DayFirst
		}
		if choices&16 != 0 {
			opts.Skip = func(*importer.LineError) {}
		}
		if choices&32 != 0 {
			opts.JQ = ".m[]"
		}
		store := imported{}
		for range 2 {
			before := len(store)
			s, err := importer.New(store, opts).Import(t.Context(), bytes.NewReader(file), name)
			if err != nil && !errors.Is(err, base.ErrInvalid) {
				t.Fatalf("an error that names no fault in the file: %v", err)
			}
			if s.Records-s.Unchanged-s.Replaced != len(store)-before || before > 0 && len(store) != before {
				t.Fatalf("%d records are stored, and the summary is %+v", len(store), s)
			}
		}

		var exported bytes.Buffer
		for at, rec := range store {
			if err := json.NewEncoder(&exported).Encode(importer.Export(importer.Target{Namespace: at[0], Corpus: at[1]}, rec)); err != nil {
				t.Fatal(err)
			}
		}
		again := imported{}
		if _, err := importer.New(again, importer.Options{}).Import(t.Context(), &exported, "-"); err != nil || !reflect.DeepEqual(again, store) {
			t.Fatalf("%v\nexported %+v\nimported %+v", err, store, again)
		}
	})
}
