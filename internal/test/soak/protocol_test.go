package soak

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/pg"
)

// Each tenant has one namespace, with a corpus that tracks the host's table and one of the engine's own records.
const tracked, own = "messages", "memory"

var corpora = []string{tracked, own}

// A Request asks a replica for one of the actions in host_test.go. Each uses the fields that it needs.
type Request struct {
	Action         string
	Tenant, Corpus string
	Writer         int
	IDs            []int64
	Version        int64
	Envelope       []byte
}

// A Reply is the answer. net/rpc wants both types exported.
type Reply struct {
	Outcome  outcome
	Error    string
	Versions map[int64]int64 // of the records that a read found, by ID
	Envelope []byte
	Gauges   map[string]int64
}

// An outcome sorts errors by what a host would do about them.
type outcome string

const (
	done        outcome = "done"
	killed      outcome = "killed"      // the replica died first; a write may have committed
	unavailable outcome = "unavailable" // try again; a write may have committed
	keyMissing  outcome = "key missing" // the guard knows no such key; nothing was written
	guarded     outcome = "guarded"     // the guard refused the envelope
	invalid     outcome = "invalid"     // the engine refused the call
	erased      outcome = "erased"
	notFound    outcome = "not found"
	failed      outcome = "failed" // nothing in this test excuses it
)

func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return done
	case pg.RefusedAs(err, "23503"):
		return keyMissing
	case pg.RefusedAs(err, "23514"):
		return guarded
	}
	kinds := map[error]outcome{
		engine.ErrUnavailable: unavailable, engine.ErrInUse: unavailable,
		engine.ErrInvalid: invalid, engine.ErrErased: erased, engine.ErrNotFound: notFound,
	}
	if known, ok := kinds[base.KindOf(err)]; ok {
		return known
	}
	return failed
}

// unexpected describes a reply that should not have been given.
func unexpected(req Request, rep Reply) error {
	return fmt.Errorf("%s (tenant %q, corpus %q, IDs %v): %s: %s", req.Action, req.Tenant, req.Corpus, req.IDs, rep.Outcome, rep.Error)
}

func (req Request) namespace() string { return req.Tenant + "/agent" }

// secretWord is in every text, and must be in no file.
const secretWord = "confidential"

// Each version has one of these words, so that a search for it shows which version the index holds.
var colours = []string{"red", "green", "blue"}

func colourOf(version int64) string { return colours[version%int64(len(colours))] }

// record returns a version of one of the request's records. Its time says which version it is, and
// the rest follows from that.
func (req Request) record(id, version int64) search.Record {
	return search.Record{
		ID:     fmt.Sprint(id),
		Text:   fmt.Sprint(secretWord, " ", colourOf(version), " ", req.Tenant, " ", id, " ", version, strings.Repeat(" and so on", int(version%40))),
		Time:   time.Unix(version, 0),
		Tags:   search.Tags{"writer": {fmt.Sprint(req.Writer)}},
		Vector: []float32{1, float32(version % 7)},
		Model:  "small",
	}
}

var errWrongContent = errors.New("a record is not as it was written")
