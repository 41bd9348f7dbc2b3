package embedded

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/storetest"
)

const pageSize = 4096

var (
	soak    = os.Getenv("SEALDEX_SOAK") != ""
	segment = store.Segment{ID: uuid.UUID{5}, Envelope: bytes.Repeat([]byte("segment "), 4200)} // two chunks
)

// furnished has some of everything, branch pages in each bucket, and older versions in free pages.
func furnished(t *testing.T) *Store {
	s := create(t)
	for version := range 3 {
		putMany(t, s, 20*version, 120, version)
		ok(t, s.Write(ctx, chats, []store.Write{{ID: fmt.Sprintf("id-%04d", 100+version)}}))
		ok(t, s.SwapNote(ctx, fmt.Sprint("note", version), nil, []byte("value")))
		ok(t, s.AppendEvent(ctx, store.Event{Trail: store.ReadTrail, Time: time.Now(), Action: "get", IDs: []string{"a"}}))
		changes, err := s.Changes(ctx, chats, store.Cursor{})
		ok(t, err)
		c := store.Commit{Base: changes.Cursor.Head, ManifestID: uuid.New(), Manifest: envelopeOf("manifest", version), Add: []store.Segment{segment}}
		for _, entry := range changes.Entries[10:] {
			c.Consumed = append(c.Consumed, entry.Seq)
		}
		ok(t, s.Commit(ctx, chats, c))
		ok(t, s.UpdateKeys(ctx, func(state *store.KeyState) error { state.Keys[0].SealCount++; return nil }))
	}
	return s
}

// answers asks everything. An answer that is a "corrupt" error, or an envelope that is marked as
// damaged, is left out.
func answers(t *testing.T, s *Store) map[string]any {
	all := map[string]any{}
	note := func(question string, answer any, err error) {
		if envelope, _ := answer.([]byte); err == nil && !bytes.Equal(envelope, []byte{0}) {
			all[question] = answer
		} else if err != nil {
			fails(t, err, base.ErrCorrupt)
		}
	}
	noteRows := func(question string, rows []store.Row, err error) {
		var ids []string
		for _, row := range rows {
			ids = append(ids, row.ID)
			note(question+row.ID, row.Envelope, nil)
		}
		note(question, ids, err)
	}
	keys, err := s.KeyState(ctx)
	note("keys", keys, err)
	rows, err := s.Scan(ctx, chats, "", 1000)
	noteRows("scan", rows, err)
	rows, err = s.Get(ctx, chats, []string{"id-0000", "id-0050", "id-0102", "id-0119"})
	noteRows("get", rows, err)
	changes, err := s.Changes(ctx, chats, store.Cursor{})
	note("log", changes.Entries, err)
	note("manifest", changes.Manifest, err)
	envelope, err := s.Segment(ctx, chats, segment.ID)
	if err != nil || bytes.Equal(envelope, segment.Envelope) { // any other fails its seal
		note("segment", envelope, err)
	}
	value, err := s.Note(ctx, "note2")
	note("note", value, err)
	events, err := s.Events(ctx, store.ReadTrail, time.Time{}, 0, 10)
	note("events", events, err)
	indexes, err := s.List(ctx)
	note("indexes", indexes, err)
	return all
}

// compare returns how many answers are missing. None may be wrong.
func compare(t *testing.T, got, want map[string]any) (missing int) {
	for question, answer := range got {
		if !reflect.DeepEqual(answer, want[question]) {
			t.Fatalf("%s: got %v, want %v", question, answer, want[question])
		}
	}
	return len(want) - len(got)
}

// outcome opens damaged files, reads, writes and vacuums them, and says how that went.
func outcome(t *testing.T, dir string, want map[string]any) string {
	s, err := Open(ctx, dir)
	if err == nil {
		defer s.Close()
		err = s.Activate(ctx, storetest.IntegrityKey())
	}
	if err != nil {
		fails(t, err, base.ErrCorrupt)
		return "refused"
	}
	missing, checked := compare(t, answers(t, s), want), s.Check(ctx)
	if checked != nil || missing > 0 {
		fails(t, checked, base.ErrCorrupt)
	}
	// Touch every page: nothing that was readable may be lost by building on the damage.
	for _, err := range []error{rewriteAll(s), s.checkpointNow()} {
		if err != nil {
			fails(t, checked, base.ErrCorrupt)
			fails(t, err, base.ErrCorrupt)
			if err := s.Vacuum(ctx); err != nil {
				fails(t, err, base.ErrCorrupt)
			}
		}
	}
	if after := compare(t, answers(t, s), want); after > missing {
		t.Fatalf("writing has cost %d more answers", after-missing)
	}
	switch {
	case missing > 0:
		return "some answers corrupt"
	case checked != nil:
		return "right, and reported by Check"
	}
	return "right"
}

// rewriteAll replaces every other readable record by itself.
func rewriteAll(s *Store) error {
	rows, err := s.Scan(ctx, chats, "", 1000)
	var swaps []store.Swap
	for i := 0; i < len(rows); i += 2 {
		swaps = append(swaps, store.Swap{ID: rows[i].ID, Old: rows[i].Envelope, New: rows[i].Envelope})
	}
	_, swapping := s.Swap(ctx, chats, swaps)
	return errors.Join(err, swapping)
}

func (s *Store) checkpointNow() error {
	if err := s.lockWriting(ctx); err != nil {
		return err
	}
	defer s.writing.Release(1)
	return s.checkpointTip()
}

// structuralBits returns those of each page's header and first and last elements, where bbolt
// keeps its sizes and pointers.
func structuralBits(data []byte) (bits []int) {
	for page := 0; page < len(data); page += pageSize {
		if int(data[page])|int(data[page+1])<<8 != page/pageSize || data[page+8] == 0 {
			continue // unused, or the overflow of another
		}
		last := page + 16*int(data[page+10])
		for at := page; at < page+pageSize; at++ {
			if at < page+80 || at >= last && at < last+32 {
				bits = append(bits, 8*at, 8*at+1, 8*at+2, 8*at+3, 8*at+4, 8*at+5, 8*at+6, 8*at+7)
			}
		}
	}
	return bits
}

func TestFlippedBits(t *testing.T) {
	s := furnished(t)
	want := answers(t, s)
	ok(t, s.Close())
	files, random := capture(t, s.dir), rand.New(rand.NewPCG(1, 1))
	data := files[dataName]
	bits, anywhere := structuralBits(data), 10000
	if random.Shuffle(len(bits), reflect.Swapper(bits)); !soak {
		bits, anywhere = bits[:60], 20
	}
	for used := len(bytes.TrimRight(data, "\x00")); anywhere > 0; anywhere-- {
		bits = append(bits, random.IntN(8*used))
	}
	dir, outcomes, bit := t.TempDir(), map[string]int{}, 0
	defer func() { t.Logf("%d flips, the last of bit %d: %v", len(bits), bit, outcomes) }()
	for _, bit = range bits {
		data[bit/8] ^= 1 << (bit % 8)
		ok(t, removeInOrder(dir+"/"+damagedName))
		outcomes[outcome(t, files.writeTo(t, dir), want)]++
		data[bit/8] ^= 1 << (bit % 8)
	}
	if outcomes["some answers corrupt"] == 0 || outcomes["right, and reported by Check"] == 0 {
		t.Fatal("the flips have missed the data")
	}
}

func TestPointersInACircle(t *testing.T) {
	s := furnished(t)
	want := answers(t, s)
	ok(t, s.Close())
	files, branches := capture(t, s.dir), 0
	for page := range slices.Chunk(files[dataName], pageSize) {
		if page[8] == 1 && page[9] == 0 {
			copy(page[24:32], page[:8]) // its first child is itself
			branches++
		}
	}
	if got := outcome(t, files.writeTo(t, t.TempDir()), want); branches < 3 || got != "refused" {
		t.Fatalf("with %d circles the outcome is %q", branches, got)
	}
}

// Only the log knows that the commit before the last is not the last.
func TestALostCommitIsNotTakenForTheLatest(t *testing.T) {
	s := furnished(t)
	want := answers(t, s)
	both := func() (outcomes []string) {
		for meta := range 2 {
			files := capture(t, s.dir)
			files[dataName][meta*pageSize+40]++
			outcomes = append(outcomes, outcome(t, files.writeTo(t, t.TempDir()), want))
		}
		return slices.Sorted(slices.Values(outcomes))
	}
	if got := both(); !slices.Equal(got, []string{"refused", "right"}) {
		t.Fatalf("after a kill the outcomes are %q", got)
	}
	ok(t, s.Close())
	if got := both(); !slices.Equal(got, []string{"right", "right"}) {
		t.Fatalf("after Close the outcomes are %q", got)
	}
}

func TestTruncatedFile(t *testing.T) {
	s := furnished(t)
	want := answers(t, s)
	ok(t, s.Close())
	files := capture(t, s.dir)
	used := len(bytes.TrimRight(files[dataName], "\x00"))
	for _, size := range []int{0, 100, pageSize, 2 * pageSize, used / 3, used / 2} {
		cut := maps.Clone(files)
		cut[dataName] = files[dataName][:size]
		if got := outcome(t, cut.writeTo(t, t.TempDir()), want); got == "right" {
			t.Fatalf("a file cut to %d bytes passed Check", size)
		}
	}
}

// damageWhileOpen changes the file under a store that has made its first write, and so its check of
// the whole file. A further write must cost no answer that the damage has left.
func damageWhileOpen(t *testing.T, dir string, want map[string]any, damage func(data []byte) (at int, with []byte)) {
	s := open(t, dir)
	defer s.Close()
	ok(t, errors.Join(rewriteAll(s), s.checkpointNow()))
	at, with := damage(capture(t, dir)[dataName])
	file, err := os.OpenFile(s.path(dataName), os.O_WRONLY, 0)
	ok(t, err)
	_, err = file.WriteAt(with, int64(at))
	ok(t, errors.Join(err, file.Close()))

	missing := compare(t, answers(t, s), want)
	if err := errors.Join(rewriteAll(s), s.checkpointNow()); err != nil {
		fails(t, err, base.ErrCorrupt)
	}
	if after := compare(t, answers(t, s), want); after > missing {
		t.Fatalf("with %x at %d, writing has cost %d more answers", with, at, after-missing)
	}
}

func TestBitsFlippedWhileOpen(t *testing.T) {
	s := furnished(t)
	files, want := capture(t, s.dir), answers(t, s)
	dir, random, rounds := t.TempDir(), rand.New(rand.NewPCG(2, 2)), 20
	if soak {
		rounds = 5000
	}
	for range rounds {
		damageWhileOpen(t, files.writeTo(t, dir), want, func(data []byte) (int, []byte) {
			bits := structuralBits(data)
			bit := bits[random.IntN(len(bits))]
			return bit / 8, []byte{data[bit/8] ^ 1<<(bit%8)}
		})
	}
}

// A free page may be an older copy of a leaf. It gives right answers, until a commit reuses it.
func TestAPointerToAnOlderCopyWhileOpen(t *testing.T) {
	s := furnished(t)
	files, want := capture(t, s.dir), answers(t, s)
	native := binary.NativeEndian
	firstKey := func(leaf []byte) []byte { return leaf[16+native.Uint32(leaf[20:]):][:native.Uint32(leaf[24:])] }
	for round, choices := 0, 1; round < choices; round++ {
		damageWhileOpen(t, files.writeTo(t, t.TempDir()), want, func(data []byte) (int, []byte) {
			var branches, leaves []int
			for _, bit := range structuralBits(data) {
				if at := bit / 8; bit%(8*pageSize) == 0 && data[at+8] == 1 {
					branches = append(branches, at)
				} else if bit%(8*pageSize) == 0 && data[at+8] == 2 {
					leaves = append(leaves, at)
				}
			}
			var swaps [][2]int // where a pointer is, and another leaf that begins as its child does
			for _, branch := range branches {
				for i := range int(data[branch+10]) {
					pointer := branch + 24 + 16*i
					child := pageSize * int(native.Uint64(data[pointer:]))
					for _, leaf := range leaves {
						if leaf != child && slices.Contains(leaves, child) && bytes.Equal(firstKey(data[leaf:]), firstKey(data[child:])) {
							swaps = append(swaps, [2]int{pointer, leaf})
						}
					}
				}
			}
			choices = len(swaps)
			swap := swaps[round%choices]
			return swap[0], data[swap[1]:][:8]
		})
	}
}

func TestFileCutWhileOpen(t *testing.T) {
	for _, size := range []int64{0, 3 * pageSize} {
		s := furnished(t)
		want := answers(t, s)
		if os.Truncate(s.path(dataName), size) != nil {
			t.Skip("this system cuts no mapped file")
		}
		if compare(t, answers(t, s), want) == 0 {
			t.Fatal("every answer came from a file that is gone")
		}
		putMany(t, s, 0, 1, 9)
		fails(t, s.checkpointNow(), base.ErrCorrupt)
		fails(t, s.Check(ctx), base.ErrCorrupt)
		_ = s.Close()
	}
}

func TestOneDamagedRecordIsAllThatIsLost(t *testing.T) {
	s := furnished(t)
	want := answers(t, s)
	ok(t, s.Vacuum(ctx))
	files := capture(t, s.dir)
	files[dataName][bytes.Index(files[dataName], envelopeOf("id-0007", 0))]++
	s = open(t, files.writeTo(t, t.TempDir()))
	ok(t, s.Vacuum(ctx))
	got := answers(t, s)
	if _, has := got["scanid-0007"]; has || compare(t, got, want) != 1 {
		t.Fatalf("%d answers are missing, want that of one record", len(want)-len(got))
	}
	fails(t, s.Check(ctx), base.ErrCorrupt)
	fails(t, s.Backup(ctx, &bytes.Buffer{}), base.ErrCorrupt)

	putMany(t, s, 7, 8, 0)
	ok(t, s.Check(ctx))
	ok(t, s.Backup(ctx, &bytes.Buffer{}))
}

func TestAStrayElementHidesNoNeighbour(t *testing.T) {
	s := furnished(t)
	want := answers(t, s)
	ok(t, s.Vacuum(ctx))
	files := capture(t, s.dir)
	leaf := files[dataName][bytes.Index(files[dataName], envelopeOf("id-0007", 0))&^(pageSize-1):]
	leaf[16+16*int(leaf[10]/2)+6] ^= 1 // where the key is that a search looks at first
	leaf[16+16*int(leaf[10]/4)+6] ^= 1
	if missing := compare(t, answers(t, open(t, files.writeTo(t, t.TempDir()))), want); missing != 2 {
		t.Fatalf("two damaged elements cost %d answers", missing)
	}
}

func TestVacuumMendsTheStructure(t *testing.T) {
	s := furnished(t)
	want := answers(t, s)
	files := capture(t, s.dir)
	for page := range slices.Chunk(files[dataName], pageSize) {
		if page[8] == 0x10 {
			page[10]++ // the length of a free list
		}
	}
	s = open(t, files.writeTo(t, t.TempDir()))
	ok(t, s.SwapNote(ctx, "logged", nil, []byte("1")))
	fails(t, s.checkpointNow(), base.ErrCorrupt)
	ok(t, s.Vacuum(ctx))
	s = reopen(t, s)
	ok(t, s.Check(ctx))
	ok(t, s.SwapNote(ctx, "logged", []byte("1"), nil))
	if missing := compare(t, answers(t, s), want); missing > 0 {
		t.Fatalf("%d answers are missing", missing)
	}
}
