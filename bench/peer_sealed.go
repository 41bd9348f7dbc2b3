package main

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/search"
)

// These are the two usual ways to search sealed rows. Both rank by how many of the query's words a
// message has, which is less work than BM25.

// blindIndex keeps an HMAC of each word of a message, in a GIN-indexed array beside its envelope.
type blindIndex struct {
	*host
	key []byte
}

func newBlindIndex(h *host, records []search.Record) (*blindIndex, error) {
	p := &blindIndex{h, []byte(rand.Text())}
	if _, err := h.conn.Exec(h.ctx, `CREATE TABLE blind_messages (id uuid PRIMARY KEY, body_sealed bytea, tokens bigint[])`); err != nil {
		return nil, err
	}
	rows := pgx.CopyFromSlice(len(records), func(i int) ([]any, error) {
		values, err := h.values(records[i])
		if err != nil {
			return nil, err
		}
		return []any{values[0], values[len(values)-1], p.tokens(records[i].Text)}, nil
	})
	if _, err := h.conn.CopyFrom(h.ctx, pgx.Identifier{"blind_messages"}, []string{"id", "body_sealed", "tokens"}, rows); err != nil {
		return nil, err
	}
	for _, sql := range []string{`CREATE INDEX ON blind_messages USING gin (tokens)`, `VACUUM ANALYZE blind_messages`} {
		if _, err := h.conn.Exec(h.ctx, sql); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *blindIndex) tokens(text string) (tokens []int64) {
	mac := hmac.New(sha256.New, p.key)
	for _, word := range queryWords(text) {
		mac.Reset()
		mac.Write([]byte(word))
		tokens = append(tokens, int64(binary.BigEndian.Uint64(mac.Sum(nil))))
	}
	return tokens
}

func (p *blindIndex) search(text string) ([]message, error) {
	tokens := p.tokens(text)
	has := make([]string, len(tokens))
	for i := range tokens {
		has[i] = fmt.Sprintf("(($1::bigint[])[%d] = ANY (tokens))::int", i+1)
	}
	rows, _ := p.conn.Query(p.ctx, fmt.Sprintf(`SELECT id, body_sealed FROM blind_messages WHERE tokens && $1 ORDER BY %s DESC LIMIT %d`,
		strings.Join(has, " + "), topK), tokens) // CollectRows returns its error
	return pgx.CollectRows(rows, p.open)
}

// decryptAndScan opens every message, and looks for the words in it.
func (h *host) decryptAndScan(text string) ([]message, error) {
	type match struct {
		message
		words int
	}
	var matches []match
	words := strings.Fields(text)
	rows, _ := h.conn.Query(h.ctx, `SELECT id, body_sealed FROM messages WHERE agent = 'agent'`) // Err returns its error
	defer rows.Close()
	for rows.Next() {
		opened, err := h.open(rows)
		if err != nil {
			return nil, err
		}
		found, lower := match{message: opened}, strings.ToLower(opened.Text)
		for _, word := range words {
			if hasWord(lower, word) {
				found.words++
			}
		}
		if found.words > 0 {
			matches = append(matches, found)
		}
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(b.words, a.words) })
	best := make([]message, min(len(matches), topK))
	for i := range best {
		best[i] = matches[i].message
	}
	return best, rows.Err()
}

func hasWord(text, word string) bool {
	letterAt := func(i int) bool { return i >= 0 && i < len(text) && text[i] >= 'a' && text[i] <= 'z' }
	for from := 0; ; from++ {
		skipped := strings.Index(text[from:], word)
		from += skipped
		if skipped < 0 {
			return false
		}
		if !letterAt(from-1) && !letterAt(from+len(word)) {
			return true
		}
	}
}
