package importer

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// idMaker names rows that have no ID.
//
// IDs are stored in the clear, so one is the last 16 bytes of a digest under the key of the
// namespace's tenant, or else of the instance:
//
//	blind(SHA-256(namespace, corpus, name, value, name, value, ...), occurrence)
//
// Each string has its length before it. The fields are those of the row that are not blank,
// sorted by their lower-case names, so that neither the order of columns nor the options of the
// import change an ID. The occurrence counts identical rows of the run from 0, as a big-endian
// uint64: they stay apart, and their IDs do not show that they are alike.
type idMaker struct {
	tokens func(ctx context.Context, namespace string, value []byte) ([][]byte, error)
	buf    []byte

	mu   sync.Mutex // a reader that was cancelled may outlive its import
	seen *occurrences
}

func (m *idMaker) close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen.close()
}

func (m *idMaker) occurrence(digest []byte) (uint64, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen.next(digest)
}

// next returns the ID of a row, and the one that it had before the instance had tenants, or "".
func (m *idMaker) next(ctx context.Context, to Target, fields []field) (id, former string, _ error) {
	fields = slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.blank() })
	for i, f := range fields {
		fields[i].name = strings.ToLower(strings.TrimSpace(f.name))
	}
	slices.SortStableFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })

	m.buf = appendString(appendString(m.buf[:0], to.Namespace), to.Corpus)
	for _, f := range fields {
		m.buf = appendString(appendString(m.buf, f.name), f.label())
	}
	digest := sha256.Sum256(m.buf)

	occurrence, err := m.occurrence(digest[:])
	if err != nil {
		return "", "", err
	}
	tokens, err := m.tokens(ctx, to.Namespace, binary.BigEndian.AppendUint64(digest[:], occurrence))
	if err != nil {
		return "", "", err
	}
	if len(tokens) > 1 {
		former = idOf(tokens[1])
	}
	return idOf(tokens[0]), former, nil
}

func idOf(token []byte) string { return hex.EncodeToString(token[len(token)-16:]) }

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// contentInID matches an ID that would tell a reader of the store something. Programs make theirs
// of numbers, UUIDs, digests and base64, with a prefix or a path.
var contentInID = regexp.MustCompile(strings.Join([]string{
	`\pZ`,                                   // words
	`[^\PL\x00-\x7F]`,                       // a letter from beyond ASCII
	`@|%40`,                                 // an e-mail address or a handle
	`://`,                                   // a link
	`^\+[\d.()-]{7,}$`,                      // a telephone number
	`^\(?\d{3}[).-]\d{2,3}[.-]\d{4}$`,       // the same, or a social security number
	`^(\d{4}-){3}\d{4}$`,                    // a card number
	`^\d{1,3}(\.\d{1,3}){3}$`,               // an IP address
	`^[A-Z]?[a-z]{2,}(\.[A-Z]?[a-z]{2,})+$`, // a person's or a host's name
	`^[A-Z]?[a-z]+([_-][A-Z]?[a-z]+){2,}$`,  // a title, as a slug
}, "|"))

func looksLikeContent(id string) bool {
	// Most IDs are numbers, UUIDs or hex, which are passed without the cost of the expression.
	plain := !strings.ContainsFunc(id, func(r rune) bool { return !strings.ContainsRune("0123456789abcdef-", r) }) &&
		(len(id) == 36 || !strings.Contains(id, "-"))
	return !plain && contentInID.MatchString(id)
}
