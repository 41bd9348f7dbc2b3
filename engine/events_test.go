package engine_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
)

func actor(name string) engine.Reader {
	return engine.Reader{Actor: name, Grants: []engine.Grant{grantAll}}
}

func TestADigestIsOneActorsInOneIndexAndIsNotStored(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		eng := twoAgents(t, cfg)
		for _, by := range [][3]string{{"ada", "a", "notes"}, {"ada", "a", "notes"}, {"bo", "a", "notes"}, {"ada", "b", "notes"}, {"ada", "a", "other"}} {
			hitIDs(t, eng.As(actor(by[0])).Index(by[1], by[2]), words("walrus"))
		}
		field := must(eng.As(actor("ada")).Field("notes.body"))(t)
		key := engine.Key("a-row-that-was-read")
		must(field.Open(t.Context(), key, must(field.Seal(t.Context(), key, []byte("x")))(t)))(t)

		events := trail(t, eng, engine.ReadTrail)
		var secrets []string
		for _, e := range events[:5] {
			secrets = append(secrets, e.Query)
		}
		if secrets[0] != secrets[1] || len(slices.Compact(slices.Sorted(slices.Values(secrets)))) != 4 {
			t.Errorf("the digests are %q", secrets)
		}
		wantIDs(t, events[5].IDs, key.String())
		check(t, eng.Close())
		all := string(stored(t, cfg))
		for _, secret := range append(secrets, key.String()) {
			if strings.Contains(all, secret) {
				t.Errorf("the store holds %q", secret)
			}
		}
	})
}

func TestAnEditedEventIsCorruptAndTheRestStillList(t *testing.T) {
	cfg := enginetest.Postgres(t)
	ctx, eng := t.Context(), twoAgents(t, cfg)
	for _, name := range []string{"ada", "bo"} {
		must(eng.As(actor(name)).Index("a", "notes").Get(ctx, "1"))(t)
	}
	conn := must(pgx.Connect(ctx, cfg.PostgresURL))(t)
	defer conn.Close(ctx)
	must(conn.Exec(ctx, `UPDATE sealdex.events SET actor = 'cy' WHERE actor = 'ada'`))(t)

	var got []string
	for e, err := range eng.Events(ctx, engine.ReadTrail, time.Time{}) {
		if errors.Is(err, engine.ErrCorrupt) != (e.Actor == "cy") {
			t.Errorf("the event of %s: %v", e.Actor, err)
		}
		got = append(got, e.Actor+":"+e.Unreadable+strings.Join(e.IDs, ","))
	}
	wantIDs(t, got, "cy:corrupt", "bo:1")
}

func TestNothingIsDeletedForAReaderUnaudited(t *testing.T) {
	var sunk []string
	var refusal error
	cfg := enginetest.Embedded(t)
	cfg.Audit = func(_ context.Context, e engine.Event) error {
		if e.Trail == engine.ReadTrail && refusal == nil {
			sunk = append(sunk, e.Actor+" "+e.Action+" "+strings.Join(slices.Sorted(slices.Values(e.IDs)), ","))
		}
		return refusal
	}
	ctx, eng := t.Context(), twoAgents(t, cfg)
	ix := eng.As(actor("ada")).Index("a", "notes")
	deleteAll := func() []error {
		return []error{ix.Delete(ctx, "1"), failure(ix.Purge(ctx, time.Now().Add(time.Hour))), ix.Drop(ctx)}
	}

	refusal = errors.New("down")
	for _, err := range deleteAll() {
		wantKind(t, err, engine.ErrUnavailable)
	}
	if n := must(ix.Count(ctx, search.Filter{}))(t); n != 3 {
		t.Errorf("%d records are left", n)
	}
	refusal = nil
	check(t, errors.Join(deleteAll()...))
	wantIDs(t, sunk, "ada delete 1", "ada purge 2,3", "ada drop ")
}

func TestEventsArePrunedByAge(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ctx, eng := t.Context(), twoAgents(t, cfg)
		for _, id := range []string{"1", "2", "3"} {
			must(eng.As(actor("ada")).Index("a", "notes").Get(ctx, id))(t)
		}
		last := trail(t, eng, engine.ReadTrail)[2]
		wantKind(t, failure(eng.As(actor("ada")).PruneEvents(ctx, engine.ReadTrail, last.Time)), engine.ErrDenied)
		if n := must(eng.PruneEvents(ctx, engine.ReadTrail, last.Time))(t); n != 2 {
			t.Errorf("pruned %d", n)
		}
		check(t, eng.Close())

		for retention, want := range []int{1, 0} { // none, then a nanosecond
			cfg.AuditRetention = time.Duration(retention)
			eng = must(engine.Open(ctx, cfg))(t)
			if left := trail(t, eng, engine.ReadTrail); len(left) != want {
				t.Errorf("a retention of %v left %+v", cfg.AuditRetention, left)
			}
			check(t, eng.Close())
		}
	})
}

func TestGetAllOpensWhatTheGrantAdmitsInOneEvent(t *testing.T) {
	ctx, eng := t.Context(), twoAgents(t, enginetest.Embedded(t))
	view := eng.As(reader(engine.Grant{Namespaces: []string{"a"}, Filter: search.IDs("1", "2")}))
	var got []string
	for _, namespace := range []string{"a", "b"} {
		for rec, err := range view.Index(namespace, "notes").GetAll(ctx, "3", "2", "absent", "", "2", "1") {
			check(t, err)
			got = append(got, rec.ID)
		}
	}
	slices.Sort(got)
	wantIDs(t, got, "1", "2")
	if events := trail(t, eng, engine.ReadTrail); len(events) != 1 || len(events[0].IDs) != 2 {
		t.Errorf("the trail is %+v", events)
	}
}

func TestARouteIsStoredWithoutItsQueryString(t *testing.T) {
	eng := enginetest.Create(t, enginetest.Embedded(t))
	view := eng.As(engine.Reader{Actor: "ada", Route: "GET /search?q=invoice", Grants: []engine.Grant{{AllNamespaces: true}}})
	must(view.Index("a", "notes").Search(t.Context(), words("invoice")))(t)
	var routes []string
	for event, err := range eng.Events(t.Context(), engine.ReadTrail, time.Time{}) {
		check(t, err)
		routes = append(routes, event.Route)
	}
	wantIDs(t, routes, "GET /search")
}
