package importer

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
)

// idMaker names rows that have no ID.
//
// IDs are stored in the clear, so one is the last 16 bytes of a digest under the instance's key:
//
//	blind(SHA-256(namespace, corpus, name, value, name, value, ...), occurrence)
//
// Each string has its length before it. The fields are those of the row that are not blank,
// sorted by their lower-case names, so that neither the order of columns nor the options of the
// import change an ID. The occurrence counts identical rows of the run from 0, as a big-endian
// uint64: they stay apart, and their IDs do not show that they are alike.
type idMaker struct {
	blind func(ctx context.Context, value []byte) ([]byte, error)
	seen  map[[16]byte]uint64
	buf   []byte
}

func (m *idMaker) next(ctx context.Context, to Target, fields []field) (string, error) {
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

	key := [16]byte(digest[:])
	token, err := m.blind(ctx, binary.BigEndian.AppendUint64(digest[:], m.seen[key]))
	if err != nil {
		return "", err
	}
	m.seen[key]++
	return hex.EncodeToString(token[len(token)-16:]), nil
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}
