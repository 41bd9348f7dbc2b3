package statement

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func notesBody(source *Source, column string) bool {
	return source.Table == "notes" && column == "body"
}

// In each statement, » stands before every mention of notes.body, and no other.
func TestResolveFindsEachMentionOfAColumn(t *testing.T) {
	for _, marked := range []string{
		`SELECT »body, n.»"body" x, 1 AS body, "Body", 'body', E'\' body', $q$ body $q$, body(1), 1::body FROM ONLY public.notes n -- body`,
		`SELECT /* a /* body */ body */ »BODY, /*sealdex*/body FROM notes WHERE id IS DISTINCT FROM »body ORDER BY »body FOR NO KEY UPDATE`,
		`SELECT l.body, notes.»body, trim(BOTH FROM notes.»body) FROM labels l, notes`,
		`SELECT n.»body FROM (labels JOIN notes AS n USING (id)) LEFT JOIN labels b ON b.body = n.»body`,
		`SELECT 1 FROM notes WHERE EXISTS (SELECT FROM labels WHERE body = notes.»body) AND (SELECT »body) = ''`,
		`SELECT body FROM labels WHERE id IN (SELECT id FROM notes WHERE »body = '')`,
		`SELECT u.»body FROM (SELECT * FROM notes) u`,
		`SELECT u.body FROM (SELECT l.body FROM notes JOIN labels l ON true) u`,
		`WITH a AS (SELECT n.* FROM notes n), b AS (SELECT * FROM a) SELECT b.»body FROM b WHERE »body = ''`,
		`INSERT INTO labels (body) SELECT »body FROM notes`,
		`INSERT INTO notes (»body) VALUES ($1) ON CONFLICT (»body) DO UPDATE SET »body = excluded.»body RETURNING »body`,
		`UPDATE labels SET body = n.»body FROM notes n`,
		`UPDATE labels SET body = 1; UPDATE notes SET »body = 1; SELECT body FROM labels`,
		`DELETE FROM labels USING notes WHERE notes.»body = labels.body`,
	} {
		s := Parse(strings.ReplaceAll(marked, "»", ""))
		got := s.SQL
		for i, token := range slices.Backward(s.Tokens) {
			if _, ok := s.Resolve(i, notesBody); ok {
				got = got[:token.Start] + "»" + got[token.Start:]
			}
		}
		if got != marked {
			t.Errorf("got  %s\nwant %s", got, marked)
		}
	}
}

func TestOnlyAConditionUnderANDIsRequired(t *testing.T) {
	for condition, want := range map[string]bool{
		"WHERE body = $1": true, "WHERE (a OR b) AND (c AND (body = $1))": true,
		"WHERE body = $1 OR a": false, "WHERE a OR (b AND body = $1)": false, "WHERE NOT (body = $1 AND a)": false,
		"WHERE coalesce(body = $1, true)": false, "JOIN labels ON a AND body = $1": false, "WHERE EXISTS (SELECT WHERE body = $1)": false,
	} {
		s := Parse("SELECT 1 FROM notes " + condition)
		ref, _ := s.Resolve(slices.IndexFunc(s.Tokens, func(t Token) bool { return t.Text == "body" }), notesBody)
		if s.Required(ref) != want {
			t.Errorf("%s: want %t", condition, want)
		}
	}
}

func TestOutputListsWhatIsReturned(t *testing.T) {
	for sql, want := range map[string]string{
		`SELECT DISTINCT ON (a, b) a, f(b, c) d, n.e AS "F", n.* FROM notes n`: `[a  F *]`,
		`WITH w AS (SELECT x) UPDATE notes SET a = 1 RETURNING b c, *;`:        `[c *]`,
		`INSERT INTO notes SELECT a FROM labels`:                               `[]`,
		`SELECT a FROM notes UNION SELECT a FROM notes`:                        `[]`,
	} {
		var got []string
		for _, item := range Parse(sql).Output().Items {
			got = append(got, item.Name+strings.Repeat("*", len(item.Star)))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %q", sql, got)
		}
	}
}

func TestAnyTextIsRead(t *testing.T) {
	pieces := strings.Fields(`select from where distinct on join notes body as with returning insert into update set ( ) , . * ; ' " /* -- $ $1 $a$ E' \`)
	rapid.Check(t, func(t *rapid.T) {
		s := Parse(strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30).Draw(t, "pieces"), " "))
		for i := range s.Tokens {
			if ref, ok := s.Resolve(i, notesBody); ok && s.Required(ref) && s.Writes(ref) {
				t.Fatalf("token %d is both a condition and a target", i)
			}
		}
		for _, item := range s.Output().Items {
			if item.First > item.Last || item.Last >= len(s.Tokens) {
				t.Fatalf("the item %+v is outside the statement", item)
			}
		}
	})
}
