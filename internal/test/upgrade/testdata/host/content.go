package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/search"
)

var (
	epoch = time.Date(2025, 3, 1, 9, 0, 0, 123456789, time.UTC)
	texts = []string{"The kettle is leaking", "Send the invoice next Friday", "東京の水筒 café", "", "Kettles and invoices"}
)

func embedding(n int) []float32 { return []float32{1, float32(n) / 50, float32(n % 3)} }

func record(n int) search.Record {
	return search.Record{
		ID: fmt.Sprint("m", n), Text: texts[n%len(texts)], Time: epoch.Add(time.Duration(n) * time.Hour),
		Tags: search.Tags{"room": {fmt.Sprint(n % 4)}}, Data: []byte{0, byte(n)}, Vector: embedding(n), Model: "tiny",
	}
}

// fill leaves records in several segments and in the log, under retired and active keys, with
// some deleted and some replaced. It also leaves audit events, and an envelope outside the store.
func fill() {
	sealed := must(field("uploads.file").Seal(ctx, engine.Key("upload", 7), []byte("an upload")))
	check(os.WriteFile("upload.json", must(json.Marshal(sealed)), 0o600))
	for round := range 3 {
		for _, ix := range []*engine.Index{chat(), eng.Index("b", "memory")} {
			check(ix.Flush(ctx))
			var batch []search.Record
			for n := round * 20; n < round*20+25; n++ {
				batch = append(batch, record(n))
			}
			check(ix.Put(ctx, batch...))
			check(ix.Delete(ctx, fmt.Sprint("m", round)))
		}
		if round == 0 {
			check(eng.Keys().Rotate(ctx))
		}
	}
	must(view().Index("a", "chat").Get(ctx, "m5"))
	must(view().Index("b", "memory").Search(ctx, search.Query{Text: "kettle", Limit: 3}))
	must(must(view().Field("uploads.file")).Open(ctx, engine.Key("upload", 7), sealed))
}

func fillTables() {
	for n := 1; n <= 30; n++ {
		insertNote(n)
		if n == 20 {
			check(eng.Keys().Rotate(ctx))
			check(eng.Index("a", "notes").Flush(ctx))
			check(eng.Index("a", "replies").Flush(ctx))
		}
	}
	must(pool.Exec(ctx, `DELETE FROM notes WHERE id = 2`))
}

func insertNote(n int) {
	key, text := engine.Key(n), []byte(texts[n%len(texts)])
	must(pool.Exec(ctx, `INSERT INTO notes VALUES ($1, $2, $3, $4, $5, $6)`, n, []string{"a", "b"}[n%2], fmt.Sprint(n%4),
		must(field("notes.body").Seal(ctx, key, text)),
		must(field("notes.embedding").SealVector(ctx, key, embedding(n))),
		must(eng.Blind(ctx, "notes.email", fmt.Appendf(nil, "%d@example.com", n)))))
	must(pool.Exec(ctx, `INSERT INTO replies VALUES ($1, $1, $2)`, n, must(field("replies.body").Seal(ctx, key, text))))
}

// describe prints all that is stored, in a form that does not depend on the release or on ranking.
func describe() {
	for _, name := range must(eng.Indexes(ctx)) {
		describeIndex(name)
	}
	var sealed engine.Ciphertext
	check(json.Unmarshal(must(os.ReadFile("upload.json")), &sealed))
	say("field", string(must(field("uploads.file").Open(ctx, engine.Key("upload", 7), sealed))))
	say("token", must(eng.Blind(ctx, "users.login", []byte("ada"))))
	for e, err := range eng.Events(ctx, engine.ReadTrail, time.Time{}) {
		check(err)
		if e.Actor == "ada" {
			say("event", e.Seq, e.Time.UTC(), e.Action, e.TokenID, e.Route, e.Namespace, e.Corpus, e.Purpose, e.IDs, e.Query != "")
		}
	}
	if pool != nil {
		describeTables()
	}
}

func describeIndex(name engine.IndexName) {
	ix := eng.Index(name.Namespace, name.Corpus)
	var lines []string
	for r, err := range ix.All(ctx) {
		check(err)
		lines = append(lines, fmt.Sprintf("%v %s %q %v %v %v %v %s", name, r.ID, r.Text, r.Time.UTC(), r.Tags, r.Data, r.Vector, r.Model))
	}
	slices.Sort(lines)
	for _, line := range lines {
		say("record", line)
	}
	for _, q := range []search.Query{
		{Text: "kettles invoice", AllWords: true},
		{Text: `"next friday"`},
		{Text: "cafe", AllWords: true, Filter: search.Tag("room", "2")},
		{Text: "overdue -7"},
		{Vector: embedding(9), Model: "tiny", Limit: 1},
	} {
		// A tracked table has only the tags and vectors that it declares.
		if name.Corpus == "notes" && q.Text == "cafe" {
			q.Filter = search.Tag("topic", "2")
		} else if name.Corpus != "chat" && name.Corpus != "memory" && name.Corpus != "notes" && (q.Text == "cafe" || q.Text == "") {
			continue
		}
		if q.Limit == 0 {
			q.Limit = 100
		}
		var ids []string
		for _, hit := range must(ix.Search(ctx, q)).Hits {
			ids = append(ids, hit.ID)
		}
		slices.Sort(ids)
		say("hits", name, q.Text, ids)
	}
}

func describeTables() {
	for n := 1; n <= 30; n++ {
		token := must(eng.Blind(ctx, "notes.email", fmt.Appendf(nil, "%d@example.com", n)))
		rows := must(pool.Query(ctx, `SELECT id FROM notes WHERE email_token = $1`, token))
		say("lookup", n, must(pgx.CollectRows(rows, pgx.RowTo[int64])))
	}
	// Each row is read as JSON, since which columns there are depends on the stage.
	for _, table := range converted {
		rows := must(pool.Query(ctx, `SELECT id, (to_jsonb(t) ->> 'body_sealed')::bytea, to_jsonb(t) ->> 'body',
			(to_jsonb(t) ->> 'digest_token')::bytea, to_jsonb(t) ->> 'digest', md5(id::text) FROM `+table+` t ORDER BY id`))
		var (
			id                        int64
			sealed                    engine.Ciphertext
			plain, token, digest, md5 []byte
		)
		must(pgx.ForEachRow(rows, []any{&id, &sealed, &plain, &token, &digest, &md5}, func() error {
			found := slices.Equal(digest, md5) || slices.Equal(token, must(eng.Blind(ctx, table+".digest", md5)))
			say("row", table, id, string(must(field(table+".body").OpenOr(ctx, engine.Key(id), sealed, plain))), found)
			return nil
		}))
	}
}
