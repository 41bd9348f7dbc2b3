package embedded

import (
	"cmp"
	"encoding/binary"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// The keys of the tree. Sequence numbers and times in them are 8 bytes, big-endian, and an index
// goes by its number, as a uvarint.
//
//	a trail 0x00 seq time   an audit event
//	d                       the time of the oldest deletion that has not been erased
//	h namespace 0x00 corpus the head of an index
//	i index l seq           a log entry: time, record ID
//	i index m               the manifest
//	i index r ID            a record
//	i index s UUID          a segment
//	n name                  a note
//
// Envelopes and events are stored apart. The rest is small and lives in the nodes.
const (
	trailTag   = "a"
	deletedKey = "d"
	headTag    = "h"
	indexTag   = "i"
	noteTag    = "n"

	logTag      = "l"
	manifestTag = "m"
	recordTag   = "r"
	segmentTag  = "s"
)

// holdsContent reports whether a key is that of a record, a segment or an audit event.
func holdsContent(key string) bool {
	if rest, ok := strings.CutPrefix(key, indexTag); ok {
		_, width := binary.Uvarint([]byte(rest[:min(len(rest), binary.MaxVarintLen64)]))
		return strings.HasPrefix(rest[width:], recordTag) || strings.HasPrefix(rest[width:], segmentTag)
	}
	return strings.HasPrefix(key, trailTag)
}

// above returns the least key that is greater than all with a prefix, which does not end in 0xFF.
func above(prefix string) string {
	last := len(prefix) - 1
	return prefix[:last] + string([]byte{prefix[last] + 1})
}

func fixed(n int64) string {
	return string(binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(n)))
}

func unfixed(s string) int64 {
	var b [8]byte
	copy(b[:], s)
	return int64(binary.BigEndian.Uint64(b[:]))
}

func headKey(ix store.Index) string { return headTag + ix.Namespace + "\x00" + ix.Corpus }

func indexOf(headKey string) store.Index {
	namespace, corpus, _ := strings.Cut(headKey[len(headTag):], "\x00")
	return store.Index{Namespace: namespace, Corpus: corpus}
}

// head is what the store keeps about one index. The zero head stands for one that does not exist.
type head struct {
	// number is taken from the same counter as log entries, so it is above every entry of an index
	// that had the name before.
	number   int64
	last     int64 // the latest log entry, or number before the first
	records  int64
	entries  int64
	manifest uuid.UUID
	due      time.Time
}

// prefix begins the keys of the index that have a tag.
func (h head) prefix(tag string) string {
	return string(append(binary.AppendUvarint(append(make([]byte, 0, 16), indexTag...), uint64(h.number)), tag...))
}

func (h head) encode() []byte {
	e := make(encoder, 0, 48)
	e.signed(h.number)
	e.signed(h.last)
	e.signed(h.records)
	e.signed(h.entries)
	e.bytes(h.manifest[:])
	e.time(h.due)
	return e
}

func decodeHead(b []byte) (head, error) {
	d := decoder{rest: b}
	h := head{number: d.signed(), last: d.signed(), records: d.signed(), entries: d.signed(), manifest: d.sixteen(), due: d.time()}
	return h, d.done("the head of an index")
}

func encodeLogEntry(at time.Time, id string) []byte {
	e := make(encoder, 0, 10+len(id))
	e.time(at)
	e.text(id)
	return e
}

func (v view) logEntry(e merkle.Entry) (at time.Time, id string, err error) {
	b, err := v.reader.Value(e)
	d := decoder{rest: b}
	at, id = d.time(), d.text()
	return at, id, cmp.Or(err, d.done("a log entry"))
}
