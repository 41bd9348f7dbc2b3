package migrate_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/internal/test/enginetest"
	"github.com/sealdex/sealdex/internal/test/pgtest"
	"github.com/sealdex/sealdex/migrate"
)

// The test binary is a backfill that can be killed when these variables are set.
const (
	backfillAt  = "MIGRATE_TEST_BACKFILL_AT"
	backfillKEK = "MIGRATE_TEST_KEK"
)

// backfillProcess prints how many rows it has examined after each batch.
func backfillProcess(url string) int {
	ctx := context.Background()
	err := func() error {
		secret, _ := hex.DecodeString(os.Getenv(backfillKEK))
		kek, err := env.New(secret)
		if err != nil {
			return err
		}
		declared, _ := declare(chatDeclared)
		eng, err := engine.Open(ctx, engine.Config{Instance: "test", Custody: []custody.KeyWrapper{kek}, PostgresURL: url, Schema: declared})
		if err != nil {
			return err
		}
		m, err := migrate.New(eng, migrate.Options{BatchRows: 50, Progress: func(p migrate.Progress) { fmt.Println(p.Examined) }})
		if err == nil {
			_, err = m.Backfill(ctx, "nightly-1")
		}
		return err
	}()
	fmt.Fprintln(os.Stderr, "the backfill was not killed:", err)
	return 1
}

// killBackfill starts a backfill, and kills it once it has examined some rows.
func killBackfill(t *testing.T, s *site, kek *env.KEK, rows int) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), backfillAt+"="+s.cfg.PostgresURL, backfillKEK+"="+hex.EncodeToString(must(kek.Secret(t.Context()))(t)))
	cmd.Stderr = os.Stderr
	progress := bufio.NewScanner(must(cmd.StdoutPipe())(t))
	check(t, cmd.Start())
	for progress.Scan() && must(strconv.Atoi(progress.Text()))(t) < rows {
	}
	time.Sleep(3 * time.Millisecond) // into the next batch
	check(t, cmd.Process.Kill())
	if _ = cmd.Wait(); cmd.ProcessState.Exited() {
		t.Fatal("the backfill ended by itself")
	}
}

func TestConvertALiveTable(t *testing.T) {
	t.Parallel()
	ctx, messages := t.Context(), chat(t, 5000)
	for i := 0; i < len(messages); i += 20 {
		messages[i].Text = "have you tried " + canary // common enough for the planner to sample
	}
	var long strings.Builder
	for i := range 300 {
		fmt.Fprintf(&long, "%x ", md5.Sum([]byte{byte(i)}))
	}
	messages[1].Text = long.String() + canary
	s := newChatSite(t, messages)
	oldKEK, newKEK := s.cfg.Custody[0].(*env.KEK), enginetest.KEK(t)
	s.cfg.Custody = append(s.cfg.Custody, newKEK)
	s.redeclare(chatDeclared)

	places := canaryPlaces(t, s)
	for _, place := range []string{"public.messages.body", "public.messages.body_tsv", "pg_stats.most_common_vals", "dump, table public.messages",
		"file of messages", "TOAST file of messages", "file of messages_search", "file of pg_statistic"} {
		if !slices.ContainsFunc(places, func(found string) bool { return strings.HasSuffix(found, place) }) {
			t.Errorf("at the start, the canary is in %q but not in %q", places, place)
		}
	}

	w := &writer{site: s, span: len(messages), bodies: map[int]string{}}
	for id, m := range messages {
		w.bodies[id] = m.Text
	}
	stop := w.start()
	s.advance(migrate.Expand)
	host := s.deploy(releaseN)
	sixth := len(messages) / 6
	killBackfill(t, s, oldKEK, sixth)
	check(t, s.eng.Keys().Rotate(ctx))
	killBackfill(t, s, oldKEK, sixth)
	must(s.eng.Keys().Rewrap(ctx, newKEK, engine.RewrapOptions{}))(t)
	killBackfill(t, s, newKEK, sixth)
	s.cfg.Custody = []custody.KeyWrapper{newKEK}
	s.redeclare(chatDeclared)

	var firstPass int64
	must(s.with(migrate.Options{Progress: func(p migrate.Progress) {
		if p.Pass == 1 {
			firstPass = p.Examined
		}
	}}).Backfill(ctx, ""))(t)
	if firstPass == 0 || firstPass > int64(4*sixth) {
		t.Errorf("the backfill went on with %d of %d rows, so not from where it was killed", firstPass, len(messages))
	}
	stop()
	expectSearch(t, host, w)

	host = s.deploy(releaseN1)
	w.field.Store(must(host.Field("messages.body"))(t))
	stop = w.start()
	for must(s.Backfill(ctx, ""))(t).Remaining > 0 {
	}
	compared := must(s.Verify(ctx))(t).Indexes[0]
	if compared.Queries == 0 || compared.OldMatches == 0 {
		t.Errorf("verify compared no searches: %+v", compared)
	}
	s.advance(migrate.Enforce, migrate.Scrub, migrate.Drop)
	if status := must(s.Status(ctx))(t); len(status.Tables[0].Residue) != 2 || !status.BackupsExpire.IsZero() || status.Tables[0].Next != migrate.Rewrite {
		t.Errorf("before the rewrite, the status is %+v", status)
	}
	if places := canaryPlaces(t, s); len(places) == 0 || slices.ContainsFunc(places, func(p string) bool { return !strings.Contains(p, "file of") }) {
		t.Errorf("before the rewrite the canary should be in files alone, and is in %q", places)
	}
	s.advance(migrate.Rewrite)
	stop()
	t.Logf("%d messages, %d writes beside the conversion, searches compared: %+v", len(messages), w.writes, compared)

	if places := canaryPlaces(t, s); len(places) > 0 {
		t.Errorf("at the end, the canary is in %q", places)
	}
	expectNoCanaryOnDisk(t, s)
	if status := must(s.Status(ctx))(t); status.BackupsExpire.Sub(status.Erased) != s.cfg.BackupRetention || status.Tables[0].Next != "" {
		t.Errorf("at the end, the status is %+v", status)
	}
	s.expect("2", "SELECT count(DISTINCT substring(body_sealed FROM 2 FOR 16)) FROM messages")
	expectLastWrites(t, s, w)
	expectSearch(t, s.deploy(releaseN2), w)
	must(s.eng.Verify(ctx, engine.VerifyOptions{}))(t)
	check(t, must(migrate.Cover(ctx, s.cfg))(t).Err())
}

func canaryPlaces(t *testing.T, s *site) (places []string) {
	scanner := must(migrate.NewScanner(t.Context(), canary, s.eng, s.cfg.Custody...))(t)
	for _, f := range slices.Concat(
		must(scanner.Database(t.Context(), s.cfg))(t),
		must(scanner.Stream(t.Context(), "dump", bytes.NewReader(pgtest.Dump(t, s.cfg.PostgresURL))))(t),
		must(scanner.Files(t.Context(), s.cfg))(t),
	) {
		places = append(places, f.Place)
	}
	return places
}

// expectNoCanaryOnDisk does without the scanner, and reads every file of the database.
func expectNoCanaryOnDisk(t *testing.T, s *site) {
	s.exec("CHECKPOINT")
	folder := filepath.Join(s.text("SELECT current_setting('data_directory')"), filepath.Dir(s.text("SELECT pg_relation_filepath('messages')")))
	for _, entry := range must(fs.ReadDir(os.DirFS(folder), "."))(t) {
		if bytes.Contains(must(os.ReadFile(filepath.Join(folder, entry.Name())))(t), []byte(canary[:9])) {
			t.Errorf("the canary is in the file %s", entry.Name())
		}
	}
}

func expectLastWrites(t *testing.T, s *site, w *writer) {
	var id, count int
	var sealed engine.Ciphertext
	field := must(s.eng.Field("messages.body"))(t)
	rows, _ := s.pool.Query(t.Context(), "SELECT id, body_sealed FROM messages")
	must(pgx.ForEachRow(rows, []any{&id, &sealed}, func() error {
		count++
		body, err := field.Open(t.Context(), engine.Key(id), sealed)
		if want, ok := w.bodies[id]; err == nil && (!ok || string(body) != want) {
			err = fmt.Errorf("row %d opens to %q, and was last written as %q", id, body, want)
		}
		return err
	}))(t)
	if count != len(w.bodies) {
		t.Errorf("the table has %d rows, want %d", count, len(w.bodies))
	}
}

// expectSearch looks for some of the writer's words, replaced and deleted ones too.
func expectSearch(t *testing.T, host *engine.Engine, w *writer) {
	holders := map[string][]string{}
	for id, body := range w.bodies {
		if word, ok := strings.CutPrefix(body, "rewritten "); ok {
			holders[word] = []string{strconv.Itoa(id)}
		}
	}
	for n := w.writes; n > 0; n -= 1 + w.writes/40 {
		word := fmt.Sprintf("w%dx", n)
		expectHits(t, host.Index("irc", "messages"), `"`+word+`"`, holders[word]...)
	}
}
