package tracked_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	. "github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
)

var roomTags = map[string]string{
	"private": `SELECT private FROM public.rooms WHERE id = room_id`,
	"member":  `ARRAY(SELECT who FROM public.members m WHERE m.room_id = messages.room_id)`,
}

func TestATagFromAnotherTableIsFollowed(t *testing.T) {
	h := newHost(t, chatDDL, schema.Index{Namespace: "agent", TagExpressions: roomTags})
	h.say("messages", 1, 1)
	h.say("messages", 2, 2)
	public, ann := search.Tag("private", "false"), search.Tag("member", "ann")
	h.want("a", public, "1", "2")
	Check(t, h.Index("a", "c").Flush(t.Context()))

	h.exec(`UPDATE rooms SET private = true WHERE id = 1; INSERT INTO members VALUES (1, 'ann')`)
	h.want("a", public, "2")
	h.want("a", ann, "1")
	h.exec(`UPDATE members SET room_id = 2`)
	h.want("a", ann, "2")
	h.exec(`TRUNCATE members`)
	h.want("a", ann)

	var notes int
	h.exec(`UPDATE rooms SET topic = 'read by no expression'`)
	Check(t, h.pool.QueryRow(t.Context(), `SELECT count(*) FROM sealdex.pending`).Scan(&notes))
	if notes != 0 {
		t.Errorf("%d notes of an update that changes no record", notes)
	}
	h.wantSound()

	h.exec(`ALTER TABLE rooms DISABLE TRIGGER USER; UPDATE rooms SET private = false`)
	_, err := h.ranked("a", all)
	wantError(t, err, engine.ErrInvalid, "rooms")
	Check(t, engine.Upgrade(t.Context(), h.cfg))
	h.want("a", public, "1", "2")
}

// Neither transaction sees the other's write, and neither waits.
func TestAMessageWrittenWhileItsRoomMovesEndsInTheNewNamespace(t *testing.T) {
	h := newHost(t, chatDDL, schema.Index{Namespace: orgOfRoom})
	for id, order := range [][2]int{{0, 1}, {1, 0}} {
		h.exec(`DELETE FROM messages; UPDATE rooms SET org_id = 1 WHERE id = 1`)
		var txs [2]pgx.Tx
		for i := range txs {
			txs[i] = Must(h.pool.BeginTx(t.Context(), pgx.TxOptions{BeginQuery: "BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL lock_timeout = '5s'; SELECT"}))(t)
		}
		Must(txs[0].Exec(t.Context(), `INSERT INTO messages (id, room_id, sealed) VALUES ($1, 1, $2)`, id, h.seal(id)))(t)
		Must(txs[1].Exec(t.Context(), `UPDATE rooms SET org_id = 2 WHERE id = 1`))(t)
		for _, i := range order {
			Must(h.ranked("a", all))(t)
			Must(h.ranked("b", all))(t)
			Check(t, txs[i].Commit(t.Context()))
		}
		h.want("a", all)
		h.want("b", all, fmt.Sprint(id))
	}
}

func TestIndexesAgreeWithSQLThroughRandomChanges(t *testing.T) {
	h := newHost(t, chatDDL, schema.Index{
		Namespace: orgOfRoom, TagExpressions: roomTags,
		Where: `NOT EXISTS (SELECT FROM public.rooms r LEFT JOIN public.members m ON m.room_id = r.id WHERE r.id = messages.room_id AND m.who = 'mute')`,
	})
	random := rand.New(rand.NewPCG(14, 1))
	for step := range 250 {
		id, room, org := random.IntN(12), 1+random.IntN(4), 1+random.IntN(2)
		who := []string{"ann", "ann", "bob", "mute"}[random.IntN(4)]
		h.exec(fmt.Sprintf(`INSERT INTO orgs VALUES (%d, 'a') ON CONFLICT DO NOTHING; INSERT INTO rooms VALUES (%d, %[1]d, false) ON CONFLICT DO NOTHING`, org, room))
		h.exec(`INSERT INTO messages (id, room_id, sealed) VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET room_id = $2`, id, room, h.seal(id))
		changes := []string{
			fmt.Sprintf(`UPDATE rooms SET org_id = %d WHERE id = %d`, org, 1+random.IntN(4)),
			fmt.Sprintf(`UPDATE rooms SET private = NOT private WHERE id = %d`, room),
			fmt.Sprintf(`UPDATE orgs SET name = (ARRAY['a', 'b', 'b', NULL])[%d] WHERE id = %d`, 1+random.IntN(4), org),
			fmt.Sprintf(`INSERT INTO members VALUES (%d, '%s')`, room, who),
			fmt.Sprintf(`DELETE FROM members WHERE room_id = %d OR who = 'mute'`, room),
			fmt.Sprintf(`DELETE FROM messages WHERE id = %d`, random.IntN(12)),
			fmt.Sprintf(`DELETE FROM rooms WHERE id = %d AND id = %d`, room, 1+random.IntN(4)),
			fmt.Sprintf(`DELETE FROM orgs WHERE id = %d AND %d = 0`, org, random.IntN(5)),
		}
		h.exec(changes[random.IntN(len(changes))])
		if step == 200 {
			h.exec(`TRUNCATE messages`)
		}
		if random.IntN(2) == 0 {
			continue
		}
		namespace := []string{"a", "b"}[random.IntN(2)]
		rows, _ := h.pool.Query(t.Context(), `
			SELECT m.id::text FROM messages m, rooms r, orgs o WHERE r.id = m.room_id AND o.id = r.org_id AND o.name = $1
			AND r.id NOT IN (SELECT room_id FROM members WHERE who = 'mute') AND (NOT private OR (r.id, 'ann') IN (SELECT * FROM members)) ORDER BY 1`, namespace)
		h.want(namespace, search.Or(search.Tag("private", "false"), search.Tag("member", "ann")), Must(pgx.CollectRows(rows, pgx.RowTo[string]))(t)...)
		if step%10 == 0 {
			Check(t, h.Index(namespace, "c").Flush(t.Context()))
		}
	}
}

func TestWhatCannotBeFollowedIsRefused(t *testing.T) {
	h := newHost(t, chatDDL+`
		CREATE VIEW open_rooms AS SELECT * FROM rooms;
		CREATE FUNCTION is_open(int) RETURNS boolean STABLE LANGUAGE sql AS 'SELECT NOT private FROM public.rooms WHERE id = $1';
		CREATE FUNCTION is_even(int) RETURNS boolean IMMUTABLE LANGUAGE sql AS 'SELECT $1 % 2 = 0'`, schema.Index{Namespace: "agent"})
	const untraceable = "could not be traced"
	for where, want := range map[string]string{
		`sent > now() - interval '30 days'`:                             "calls now",
		`sent > CURRENT_DATE`:                                           "the time or the session",
		`sent > 'yesterday'`:                                            "the time or the session",
		`age(sent) < '1 day'`:                                           "calls pg_catalog.age",
		`agent = current_setting('app.agent', true)`:                    "current_setting",
		`agent = current_user`:                                          "the time or the session",
		`random() < 0.5`:                                                "random",
		`public.is_open(room_id)`:                                       "not IMMUTABLE",
		`room_id IN (SELECT id FROM public.rooms)`:                      untraceable,
		`EXISTS (SELECT FROM public.open_rooms r WHERE r.id = room_id)`: "no trigger can see",
		`EXISTS (SELECT FROM public.rooms r WHERE r.id = room_id OR r.private)`:                                     untraceable,
		`EXISTS (SELECT FROM public.rooms r WHERE r.id > room_id)`:                                                  untraceable,
		`EXISTS (SELECT FROM public.rooms r, public.orgs WHERE r.id = room_id)`:                                     untraceable,
		`EXISTS (SELECT FROM public.orgs o LEFT JOIN public.rooms r ON r.id = room_id AND o.id = r.org_id)`:         untraceable,
		`EXISTS (SELECT FROM public.rooms r WHERE r.id = room_id AND now() > '2020-01-01')`:                         "calls now",
		`agent <> 'today' AND concat(agent, id) <> '' AND sent > '2020-01-01' AND public.is_even(id)`:               "",
		`EXISTS (SELECT FROM public.messages "a {b} (c)" WHERE "a {b} (c)".id = messages.room_id)`:                  "",
		`(SELECT EXISTS (SELECT FROM public.members m WHERE m.who = o.name) FROM public.orgs o WHERE name = agent)`: "",
	} {
		cfg := h.cfg
		cfg.Schema = declare(schema.Index{Namespace: "agent", Where: where})
		if err := engine.Upgrade(t.Context(), cfg); want == "" {
			Check(t, err)
		} else {
			t.Log(where)
			wantError(t, err, engine.ErrInvalid, want)
		}
	}
}

func TestPartitionsThatComeAndGoAreFollowed(t *testing.T) {
	for name, namespace := range map[string]string{"column": "agent", "placed": `SELECT name FROM public.orgs o WHERE o.name = agent`} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, `
				CREATE TABLE orgs AS SELECT text 'a' AS name;
				CREATE TABLE messages (id int, room_id int, agent text, sealed bytea) PARTITION BY LIST (room_id);
				CREATE TABLE one PARTITION OF messages FOR VALUES IN (1);
				CREATE TABLE two (LIKE messages)`, schema.Index{Namespace: namespace})
			h.say("messages", 1, 1)
			h.say("two", 2, 2)
			h.want("a", all, "1")
			generation := func() (id string) {
				Check(t, h.pool.QueryRow(t.Context(), `SELECT id::text FROM sealdex.generations`).Scan(&id))
				return id
			}

			before := generation()
			h.exec(`ALTER TABLE messages ATTACH PARTITION two FOR VALUES IN (2); CREATE TABLE three PARTITION OF messages FOR VALUES IN (3)`)
			h.say("messages", 3, 3)
			h.want("a", all, "1", "2", "3")
			if generation() != before {
				t.Error("new partitions made the indexes rebuild")
			}
			h.exec(`TRUNCATE three`) // which has no trigger for it
			h.want("a", all, "1", "2")
			h.exec(`ALTER TABLE messages DETACH PARTITION two; DELETE FROM two; ALTER TABLE messages ATTACH PARTITION two FOR VALUES IN (2)`)
			h.want("a", all, "1")
			h.say("messages", 4, 2)
			h.exec(`DROP TABLE one`)
			Check(t, engine.Upgrade(t.Context(), h.cfg)) // before any search has noticed
			h.want("a", all, "4")
			h.wantSound()
		})
	}
}

func TestATableThatHasLostItsTriggersIsNotSearched(t *testing.T) {
	h := newHost(t, chatDDL, schema.Index{Namespace: "agent"})
	h.say("messages", 1, 1)
	h.want("a", all, "1")
	for i, change := range []string{
		`CREATE TABLE copy (LIKE messages INCLUDING ALL); INSERT INTO copy SELECT * FROM messages;
			ALTER TABLE messages RENAME TO former; ALTER TABLE copy RENAME TO messages`,
		`ALTER TABLE messages RENAME TO copy; ALTER TABLE former RENAME TO messages`,
		`CREATE TABLE child () INHERITS (messages)`,
	} {
		h.exec(change + `; DELETE FROM messages`)
		h.say("messages", 2+i, 1)
		_, err := h.ranked("a", all)
		wantError(t, err, engine.ErrInvalid, "run sealdex upgrade")
		wantError(t, h.Index("a", "c").Compact(t.Context()), engine.ErrInvalid, "run sealdex upgrade")
		h.wantProblem("is missing")
		Check(t, engine.Upgrade(t.Context(), h.cfg))
		h.want("a", all, fmt.Sprint(2+i))
	}

	// This is how fixtures and pg_restore load rows.
	for _, id := range []int{8, 9} {
		h.exec(`ALTER TABLE messages DISABLE TRIGGER ALL; DELETE FROM ONLY messages`)
		h.say("messages", id, 1)
		h.exec(`ALTER TABLE messages ENABLE TRIGGER ALL`)
		h.want("a", all, fmt.Sprint(id))
	}
}

func TestLogicalReplicationOfEveryTable(t *testing.T) {
	server := pgtest.Start(t, "wal_level=logical", "wal_retrieve_retry_interval=20ms", "max_logical_replication_workers=8",
		"max_sync_workers_per_subscription=6", "max_worker_processes=12", "wal_writer_delay=10ms")
	blue := newHostAt(t, server.Database(t), chatDDL, schema.Index{Namespace: orgOfRoom})
	blue.say("messages", 1, 1)
	blue.want("a", all, "1")

	url := server.Database(t)
	pgtest.Restore(t, url, pgtest.Dump(t, blue.cfg.PostgresURL, "--schema-only"))
	blue.exec(`ALTER TABLE members REPLICA IDENTITY FULL; CREATE PUBLICATION everything FOR ALL TABLES`)
	blue.exec(`SELECT pg_create_logical_replication_slot('green', 'pgoutput')`)
	pgtest.Exec(t, url, `CREATE SUBSCRIPTION green CONNECTION '`+blue.cfg.PostgresURL+`' PUBLICATION everything WITH (create_slot = false)`)
	subscriber := pgtest.Pool(t, url)
	await := func(condition string) {
		t.Helper()
		deadline := time.Now().Add(time.Minute)
		for met := false; !met; time.Sleep(10 * time.Millisecond) {
			Check(t, subscriber.QueryRow(t.Context(), "SELECT "+condition).Scan(&met))
			if time.Now().After(deadline) {
				t.Fatalf("replication has halted short of %s", condition)
			}
		}
	}
	await(`bool_and(srsubstate IN ('s', 'r')) FROM pg_subscription_rel`)

	Check(t, blue.Keys().Rotate(t.Context()))
	blue.say("messages", 2, 1)
	blue.say("messages", 3, 2)
	blue.want("a", all, "1", "2", "3")
	blue.exec(`UPDATE rooms SET org_id = 2 WHERE id = 2`)
	blue.want("b", all, "3")
	blue.say("messages", 4, 3)
	await(`count(*) = 4 FROM messages`)

	green := blue.at(url)
	_, err := green.ranked("b", all)
	wantError(t, err, engine.ErrUnavailable, "subscribes")
	green.exec(`ALTER SUBSCRIPTION green DISABLE`)
	green.exec(`INSERT INTO sealdex.changes (namespace, corpus, seq, id) OVERRIDING SYSTEM VALUE VALUES ('a', 'own', 500, 'as if replicated')`)
	green.want("a", all, "1", "2")
	green.want("b", all, "3", "4")
	green.exec(`ALTER TABLE sealdex.events ALTER seq RESTART`)
	Check(t, green.Keys().Rotate(t.Context()))
	await(`max(seq) > 500 FROM sealdex.events`)
	await(`nextval(pg_get_serial_sequence('sealdex.changes', 'seq')) > max(seq) + 500 FROM sealdex.changes`)
	green.wantSound()
}
