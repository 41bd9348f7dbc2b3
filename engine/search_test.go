package engine_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

func TestAForbiddenEmbeddingHasNoEffect(t *testing.T) {
	ctx, eng := t.Context(), twoAgents(t, enginetest.Embedded(t))
	embed := func(id, room string, vector ...float32) {
		rec := inRoom(id, room, "")
		rec.Vector = vector
		check(t, eng.Index("a", "embeddings").Put(ctx, rec))
	}
	answers := func() (all []search.Ranking) {
		ix := eng.As(reader(grantHall)).Index("a", "notes").WithVectors("embeddings")
		for _, q := range []search.Query{{Vector: []float32{1, 0}}, {Vector: []float32{0, 1}}, {Text: "agreed", Vector: []float32{1, 0}}} {
			all = append(all, must(ix.Rank(ctx, q))(t))
		}
		return all
	}
	embed("1", "hall", 1, 1)
	without := answers()
	if len(without[0].Hits) != 1 {
		t.Fatalf("the granted embedding gives %+v", without[0])
	}
	embed("2", "study", 1, 0) // the text of 2 is in the hall
	if with := answers(); !reflect.DeepEqual(with, without) {
		t.Errorf("with the embedding: %+v\nwithout: %+v", with, without)
	}
	wantIDs(t, hitIDs(t, eng.Index("a", "notes").WithVectors("embeddings"), search.Query{Vector: []float32{1, 0}}), "2", "1")
}

// The record changes during every call of Check, as a streamed reply does under a slow one.
func TestARecordThatIsEditedDuringEverySearchIsFound(t *testing.T) {
	enginetest.OnBothStores(t, func(t *testing.T, cfg engine.Config) {
		ix := twoAgents(t, cfg).Index("b", "notes")
		reply := "walrus"
		q := words("walrus")
		q.Check = func(ctx context.Context, ids []string) ([]string, error) {
			reply += " more"
			return ids, ix.Put(ctx, inRoom("1", "hall", reply))
		}
		for range 5 {
			wantIDs(t, hitIDs(t, ix, q), "1")
		}

		q.Check = func(ctx context.Context, ids []string) ([]string, error) {
			return ids, ix.Put(ctx, inRoom("1", "study", reply))
		}
		q.Filter = search.Tag("room", "hall")
		wantIDs(t, hitIDs(t, ix, q))
	})
}

func TestACursorServesOneIndexOnAnyReplica(t *testing.T) {
	cfg := enginetest.Postgres(t)
	ctx, eng := t.Context(), twoAgents(t, cfg)
	q := search.Query{Text: `"walrus"`, Sort: search.Newest, Limit: 1}
	first := must(eng.Index("a", "notes").Search(ctx, q))(t)
	next := q
	next.After = first.Next
	wantKind(t, failure(eng.Index("b", "notes").Search(ctx, next)), engine.ErrInvalid)
	other := next
	other.Text = "plan"
	wantKind(t, failure(eng.Index("a", "notes").Search(ctx, other)), engine.ErrInvalid)

	pgtest.Exec(t, cfg.PostgresURL, `DO $$ BEGIN CREATE ROLE search_only LOGIN; EXCEPTION WHEN duplicate_object THEN END $$;
		GRANT USAGE ON SCHEMA sealdex TO search_only;
		GRANT SELECT ON ALL TABLES IN SCHEMA sealdex TO search_only;
		GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA sealdex TO search_only`)
	cfg = withPurposes(cfg)
	cfg.Schema.Corpora = map[string]schema.Corpus{"notes": {Thread: "room"}}
	cfg.PostgresURL = strings.Replace(cfg.PostgresURL, "postgres@", "search_only@", 1)
	replica := enginetest.Open(t, cfg).Index("a", "notes")
	wantIDs(t, append([]string{first.Hits[0].ID}, hitIDs(t, replica, next)...), "1", "3")
	next.After = must(replica.Search(ctx, q))(t).Next
	wantIDs(t, hitIDs(t, eng.Index("a", "notes"), next), "3")
}

func placesOf(res search.Results) (places []string) {
	for _, hit := range res.Hits {
		places = append(places, hit.Namespace+"/"+hit.ID)
	}
	slices.Sort(places)
	return places
}

func TestASearchOfSeveralIndexesKeepsToTheGrants(t *testing.T) {
	ctx, eng := t.Context(), twoAgents(t, enginetest.Embedded(t))
	check(t, eng.Index("c", "notes").Put(ctx, inRoom("1", "hall", "walrus")))
	view := eng.As(reader(grantHall, engine.Grant{Namespaces: []string{"b"}}))
	in := []search.Target{{Namespace: "a", Corpus: "notes"}, {Namespace: "b", Corpus: "notes"}, {Namespace: "c", Corpus: "notes"}}
	q := search.Query{Text: "+walrus", Sort: search.Newest, Total: true}

	wantIDs(t, placesOf(must(eng.Search(ctx, q, in...))(t)), "a/1", "a/3", "b/1", "c/1")
	res := must(view.Search(ctx, q, in...))(t)
	wantIDs(t, append(placesOf(res), fmt.Sprint(res.Total)), "a/1", "b/1", "2")
	var audited []string
	for _, e := range trail(t, eng, engine.ReadTrail) {
		audited = append(audited, e.Namespace+"/"+strings.Join(e.IDs, ","))
	}
	wantIDs(t, audited, "a/1", "b/1")

	in[0].Check = func(context.Context, []string) ([]string, error) { return nil, nil }
	wantIDs(t, placesOf(must(view.Search(ctx, q, in...))(t)), "b/1")
	q.Check = in[0].Check
	wantKind(t, failure(view.Search(ctx, q, in...)), engine.ErrInvalid)
}

func TestSeveralIndexesAreShownFreshInOneRoundTrip(t *testing.T) {
	cfg := enginetest.Postgres(t)
	var writes atomic.Int64
	settings := must(pgxpool.ParseConfig(cfg.PostgresURL))(t)
	settings.ConnConfig.DialFunc = pgtest.CountWrites(&writes)
	cfg.Postgres, cfg.PostgresURL = must(pgxpool.NewWithConfig(t.Context(), settings))(t), ""
	t.Cleanup(cfg.Postgres.Close)
	ctx, eng := t.Context(), enginetest.Create(t, cfg)
	var in []search.Target
	for i := range 6 {
		in = append(in, search.Target{Namespace: fmt.Sprint(i), Corpus: "notes"})
		check(t, eng.Index(fmt.Sprint(i), "notes").Put(ctx, inRoom("1", "hall", "walrus")))
	}

	// The first search loads the indexes, and another session's commit can cost a later one more.
	eventually(t, "a count of six indexes in one round trip", func() bool {
		before := writes.Load()
		total := must(eng.CountMatches(ctx, words("walrus"), in...))(t).Total
		return total == 6 && writes.Load() == before+1
	})
	check(t, eng.Index("4", "notes").Delete(ctx, "1"))
	if total := must(eng.CountMatches(ctx, words("walrus"), in...))(t).Total; total != 5 {
		t.Errorf("after a deletion, %d match", total)
	}
}

func TestATrackedTablesColumnsAreFields(t *testing.T) {
	cfg := enginetest.Postgres(t)
	pgtest.Exec(t, cfg.PostgresURL, `CREATE TABLE mail (id int PRIMARY KEY, box text NOT NULL, folder text, subject_sealed bytea, body_sealed bytea)`)
	cfg.Schema = schema.Schema{
		Corpora: map[string]schema.Corpus{"mail": {Fields: map[string]schema.Field{"subject": {Weight: 5}}}},
		Tables: map[string]schema.Table{"public.mail": {
			Key:   []string{"id"},
			Seal:  map[string]schema.Sealed{"subject": {Purpose: "mail.subject", Into: "subject_sealed"}, "body": {Purpose: "mail.body", Into: "body_sealed"}},
			Index: &schema.Index{Corpus: "mail", Namespace: "box", Text: []string{"subject", "body"}, Tags: []string{"folder"}},
		}},
	}
	ctx, eng, pool := t.Context(), enginetest.Create(t, cfg), pgtest.Pool(t, cfg.PostgresURL)
	for id, mail := range [][2]string{{"parcel report", "harbour closed"}, {"harbour report", "parcel closed"}} {
		seal := func(purpose, text string) engine.Ciphertext {
			return must(must(eng.Field(purpose))(t).Seal(ctx, engine.Key(id), []byte(text)))(t)
		}
		must(pool.Exec(ctx, `INSERT INTO mail VALUES ($1, 'ada', 'inbox', $2, $3)`, id, seal("mail.subject", mail[0]), seal("mail.body", mail[1])))(t)
	}

	ix := eng.Index("ada", "mail")
	for text, want := range map[string][]string{
		"parcel": {"0", "1"}, "harbour": {"1", "0"}, "subject:harbour": {"1"}, "body:harbour": {"0"}, `"parcel report"`: {"0"}, `"report harbour"`: nil,
	} {
		if got := hitIDs(t, ix, words(text)); !slices.Equal(got, want) {
			t.Errorf("%s finds %q, want %q", text, got, want)
		}
	}
	hit := must(ix.Search(ctx, search.Query{Text: "subject:parcel +closed", Snippet: 40, Limit: 1}))(t).Hits[0]
	if !slices.Equal(hit.Fields, []search.Field{{Name: "subject", Text: "parcel report"}, {Name: "body", Text: "harbour closed"}}) ||
		!slices.Equal(hit.Highlights["subject"].Matches, []search.Span{{Start: 0, End: 6}}) ||
		!slices.Equal(hit.Highlights["body"].Matches, []search.Span{{Start: 8, End: 14}}) {
		t.Errorf("the hit is %+v", hit)
	}
	wantKind(t, failure(ix.Search(ctx, search.Query{Filter: search.Not(search.Tag("fodler", "inbox"))})), engine.ErrInvalid)
	grant := engine.Grant{AllNamespaces: true, Filter: search.Not(search.Tag("fodler", "inbox"))}
	granted := eng.As(engine.Reader{Actor: "ada", Grants: []engine.Grant{grant}}).Index("ada", "mail")
	wantKind(t, failure(granted.Search(ctx, search.Query{})), engine.ErrInvalid)
	wantKind(t, failure(granted.Get(ctx, "0")), engine.ErrInvalid)
}
