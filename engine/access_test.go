package engine_test

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

// twoAgents has the namespace "a", with a hall and a study, and the namespace "b".
func twoAgents(t *testing.T, cfg engine.Config) *engine.Engine {
	cfg = withPurposes(cfg)
	cfg.Schema.Corpora = map[string]schema.Corpus{"notes": {Thread: "room"}}
	eng := enginetest.Create(t, cfg)
	check(t, eng.Index("a", "notes").Put(t.Context(),
		inRoom("1", "hall", "the walrus plan"), inRoom("2", "hall", "agreed"), inRoom("3", "study", "walrus walrus")))
	check(t, eng.Index("b", "notes").Put(t.Context(), inRoom("1", "hall", "walrus")))
	return eng
}

func reader(grants ...engine.Grant) engine.Reader {
	return engine.Reader{Actor: "support", TokenID: "token-1", Route: "GET /notes", Grants: grants}
}

var (
	grantA    = engine.Grant{Namespaces: []string{"a"}}
	grantHall = engine.Grant{Namespaces: []string{"a"}, Filter: search.Tag("room", "hall")}
	grantAll  = engine.Grant{AllNamespaces: true}
)

func TestAnUngrantedRecordIsTheSameAsAMissingOne(t *testing.T) {
	ctx, eng := t.Context(), twoAgents(t, enginetest.Embedded(t))
	missing := failure(eng.As(reader(grantA)).Index("a", "notes").Get(ctx, "9"))
	expired := engine.Grant{AllNamespaces: true, Expires: time.Now()}
	for name, r := range map[string]engine.Reader{
		"no grant": reader(), "empty grant": reader(engine.Grant{}), "other namespace": reader(grantA), "expired": reader(expired),
	} {
		t.Run(name, func(t *testing.T) {
			ix := eng.As(r).Index("b", "notes")
			if err := failure(ix.Get(ctx, "1")); !errors.Is(err, engine.ErrNotFound) || err.Error() != missing.Error() {
				t.Errorf("Get: %v", err)
			}
			ids, _ := exported(t, ix)
			wantIDs(t, append(ids, hitIDs(t, ix, words("walrus"))...))
			if n := must(ix.Count(ctx, search.Filter{}))(t) + must(ix.Withheld(ctx, search.Query{Text: "walrus", Filter: search.IDs()}))(t); n != 0 {
				t.Errorf("counted %d", n)
			}
			for _, err := range []error{ix.Put(ctx, numbered(1, "x")), ix.Delete(ctx, "1"), ix.Drop(ctx), failure(ix.Purge(ctx, day(9))), failure(ix.Status(ctx))} {
				wantKind(t, err, engine.ErrNotFound)
			}
			if slices.Contains(must(eng.As(r).Indexes(ctx))(t), engine.IndexName{Namespace: "b", Corpus: "notes"}) {
				t.Error("the namespace is listed")
			}
		})
	}
	wantIDs(t, hitIDs(t, eng.Index("b", "notes"), search.Query{}), "1")
}

func TestAFilteredGrantReadsAsIfNothingElseExisted(t *testing.T) {
	ctx, eng := t.Context(), twoAgents(t, enginetest.Embedded(t))
	ix := eng.As(reader(grantHall)).Index("a", "notes")
	q := search.Query{Text: "walrus", Context: 2, Filter: search.Tag("room", "hall", "study")}
	before := must(ix.Search(ctx, q))(t)

	wantKind(t, failure(ix.Get(ctx, "3")), engine.ErrNotFound)
	ids, _ := exported(t, ix)
	wantIDs(t, ids, "1", "2")
	if n := must(ix.Withheld(ctx, search.Query{Text: "walrus", Filter: search.IDs()}))(t); n != 1 {
		t.Errorf("%d matches are withheld; want the one within the grant", n)
	}
	wantKind(t, ix.Put(ctx, inRoom("3", "hall", "overwritten")), engine.ErrDenied)
	wantKind(t, failure(ix.Status(ctx)), engine.ErrDenied)

	both := eng.As(reader(grantHall, engine.Grant{AllNamespaces: true, Filter: search.IDs("3")}))
	if n := must(both.Index("a", "notes").Count(ctx, search.Filter{}))(t); n != 3 {
		t.Errorf("two grants admit %d records together", n)
	}

	check(t, eng.Index("a", "notes").Delete(ctx, "3"))
	if after := must(ix.Search(ctx, q))(t); len(before.Hits) == 0 || !reflect.DeepEqual(before, after) {
		t.Fatalf("a record outside the grant changed the answer:\n%+v\n%+v", before, after)
	}
}

func TestAGrantEndsForAViewAndAnExportThatAreInUse(t *testing.T) {
	eng := twoAgents(t, enginetest.Embedded(t))
	check(t, eng.Index("a", "notes").Put(t.Context(), many(2100, "")...))
	brief := engine.Grant{AllNamespaces: true, Expires: time.Now().Add(time.Second)}
	view := eng.As(reader(brief))

	var last error
	for _, err := range view.Index("a", "notes").All(t.Context()) {
		time.Sleep(time.Until(brief.Expires))
		last = err
	}
	wantKind(t, last, engine.ErrDenied)
	wantKind(t, failure(view.Index("a", "notes").Get(t.Context(), "1")), engine.ErrNotFound)
	wantKind(t, failure(must(view.Field("notes.body"))(t).Open(t.Context(), engine.Key(1), engine.Ciphertext{})), engine.ErrDenied)
}

func TestManagementWritesAndCountsButConfirmsNoGuess(t *testing.T) {
	ctx, eng := t.Context(), twoAgents(t, enginetest.Embedded(t))
	manager := func(grants ...engine.Grant) *engine.View {
		return eng.As(engine.Reader{Actor: "operator", Grants: grants, Management: true})
	}
	view := manager(grantAll)
	ix, field := view.Index("a", "notes"), must(view.Field("notes.body"))(t)

	check(t, ix.Put(ctx, numbered(4, "more")))
	check(t, ix.Compact(ctx))
	sealed := must(field.Seal(ctx, engine.Key(1), []byte("value")))(t)
	status := must(ix.Status(ctx))(t)
	if n := must(ix.Count(ctx, search.Filter{}))(t); n != 4 || status.Records != 4 || status.SealedBytes+status.MemoryBytes != 0 {
		t.Errorf("the count is %d and the status %+v", n, status)
	}

	refused := []error{
		failure(ix.Get(ctx, "1")), failure(ix.Get(ctx, "9")), failure(ix.Search(ctx, words("walrus"))),
		failure(ix.Rank(ctx, words("walrus"))), failure(ix.Withheld(ctx, words("walrus"))),
		failure(ix.Count(ctx, search.Tag("room", "study"))), failure(view.Blind(ctx, "notes.hash", []byte("guess"))),
		failure(field.Open(ctx, engine.Key(1), sealed)), failure(field.OpenAll(ctx, nil)),
		failure(field.OpenOr(ctx, engine.Key(1), engine.Ciphertext{}, []byte("old"))),
	}
	for _, err := range ix.All(ctx) {
		refused = append(refused, err)
	}
	for _, err := range refused {
		wantKind(t, err, engine.ErrDenied)
	}

	check(t, view.Keys().Rotate(ctx))
	if events := trail(t, eng, engine.KeyTrail); events[len(events)-1].Actor != "operator" {
		t.Errorf("the rotation is not attributed: %+v", events[len(events)-1])
	}
	for _, other := range []*engine.View{manager(), manager(grantA), eng.As(reader(grantAll))} {
		wantKind(t, other.Keys().Rotate(ctx), engine.ErrDenied)
	}
	wantKind(t, manager().Index("a", "notes").Drop(ctx), engine.ErrNotFound)
}

func trail(t *testing.T, eng *engine.Engine, name engine.Trail) (events []engine.Event) {
	for event, err := range eng.Events(t.Context(), name, time.Time{}) {
		check(t, err)
		events = append(events, event)
	}
	return events
}

// everyRead makes one read of each sort, and returns what each released.
func everyRead(ctx context.Context, t *testing.T, eng *engine.Engine, view *engine.View) (released []string, errs []error) {
	ix, field := view.Index("a", "notes"), must(view.Field("notes.body"))(t)
	values := []engine.SealedValue{{Key: engine.Key(7, 1)}, {Key: engine.Key(8, 1)}}
	for i, v := range values {
		values[i].Sealed = must(must(eng.Field("notes.body"))(t).Seal(ctx, v.Key, []byte("walrus")))(t)
	}

	rec, err := ix.Get(ctx, "3")
	released, errs = append(released, rec.Text), append(errs, err)
	res, err := ix.Search(ctx, search.Query{Text: "plan", Limit: 1, Context: 1})
	for _, hit := range res.Hits {
		released = append(released, hit.Text)
	}
	errs = append(errs, err, failure(ix.Rank(ctx, words("walrus"))))
	for rec, err := range ix.All(ctx) {
		released, errs = append(released, rec.Text), append(errs, err)
	}
	one, err := field.Open(ctx, values[0].Key, values[0].Sealed)
	released, errs = append(released, string(one)), append(errs, err)
	all, err := field.OpenAll(ctx, values)
	for _, value := range all {
		released = append(released, string(value))
	}
	return released, append(errs, err)
}

func TestEveryReadOfAReaderIsAuditedWithoutItsContent(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), twoAgents(t, cfg)
		hitIDs(t, eng.Index("a", "notes"), words("walrus")) // the host's own is not
		_, errs := everyRead(ctx, t, eng, eng.As(reader(grantA)))
		check(t, errors.Join(errs...))
		hitIDs(t, eng.As(reader(grantAll)).Index("b", "notes"), words("plan"))

		var got []string
		events := trail(t, eng, engine.ReadTrail)
		for _, e := range events {
			if e.Actor != "support" || e.TokenID != "token-1" || e.Route != "GET /notes" || e.Time.IsZero() {
				t.Errorf("not attributed: %+v", e)
			}
			slices.Sort(e.IDs)
			got = append(got, e.Action+" "+e.Namespace+e.Purpose+" "+strings.Join(e.IDs, ","))
		}
		wantIDs(t, got, "get a 3", "search a 1,2", "rank a ", "export a 1,2,3", "open notes.body 7/1", "open notes.body 7/1,8/1", "search b ")
		if digest := events[1].Query; digest == "" || digest == events[6].Query || digest == events[2].Query {
			t.Errorf("the digests of a query, the same in another namespace, and another: %q, %q, %q", digest, events[6].Query, events[2].Query)
		}
		if keys := trail(t, eng, engine.KeyTrail); len(keys) != 2 || keys[0].Action != "unwrap" || keys[1].Action != "mint" {
			t.Errorf("the key trail is %+v", keys)
		}
		check(t, eng.Close())
		if all := string(stored(t, cfg)); strings.Contains(all, "walrus") || !strings.Contains(all, "GET /notes") {
			t.Error("the store holds content, or not the audit")
		}
	})
}

func TestAReadThatCannotBeAuditedReleasesNothing(t *testing.T) {
	var sunk []engine.Event
	cfg := enginetest.Embedded(t)
	cfg.Audit = func(_ context.Context, e engine.Event) error {
		if e.Trail == engine.KeyTrail {
			return nil
		}
		sunk = append(sunk, e)
		return engine.ErrNotFound
	}
	eng := twoAgents(t, cfg)
	released, errs := everyRead(t.Context(), t, eng, eng.As(reader(grantA)))
	for _, err := range errs {
		if !errors.Is(err, engine.ErrUnavailable) || errors.Is(err, engine.ErrNotFound) {
			t.Errorf("got %v", err)
		}
	}
	if text := strings.Join(released, ""); text != "" || len(sunk) != 6 || len(trail(t, eng, engine.ReadTrail)) != 0 {
		t.Errorf("%q was released, and the sink got %d events", text, len(sunk))
	}

	_, errs = everyRead(t.Context(), t, eng, eng.As(engine.Reader{Grants: []engine.Grant{grantA}}))
	for _, err := range errs {
		wantKind(t, err, engine.ErrInvalid) // a reader with no actor
	}
}
