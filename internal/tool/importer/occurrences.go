package importer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/maphash"
	"os"
)

// occurrences counts how often each row has been seen, in memory that does not grow with the input.
//
// The first rows are counted in a map. The rest go to hash tables, with linear probing, in a
// temporary file. A table that is half full takes no more rows, and one four times its size follows
// it, so nothing is ever moved and a hundred million rows need four tables. A slot is
//
//	fingerprint (16) | count (8, little-endian; zero in an empty slot)
//
// A fingerprint is two hashes of a row's digest under seeds that die with the process, so the file
// confirms no guess at a row.
type occurrences struct {
	seeds    [2]maphash.Seed
	inMemory int // the most rows that first holds
	first    map[fingerprint]uint64

	file   *os.File
	tables []spilled
}

type fingerprint [2]uint64

type spilled struct{ offset, slots, used int64 }

const (
	slotSize   = 24
	probeSlots = 16 // read at once
)

func newOccurrences(inMemory int) *occurrences {
	return &occurrences{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, inMemory: inMemory, first: map[fingerprint]uint64{}}
}

// next returns how many times it has been given this digest before.
func (o *occurrences) next(digest []byte) (uint64, error) {
	key := fingerprint{maphash.Bytes(o.seeds[0], digest), maphash.Bytes(o.seeds[1], digest)}
	if n := o.first[key]; n > 0 || len(o.first) < o.inMemory {
		o.first[key]++
		return n, nil
	}
	n, err := o.nextSpilled(key)
	if err != nil {
		return 0, fmt.Errorf("rows without an ID cannot be counted in a temporary file (%w); make room, or set TMPDIR", err)
	}
	return n, nil
}

func (o *occurrences) nextSpilled(key fingerprint) (n uint64, err error) {
	if last := len(o.tables) - 1; last < 0 || o.tables[last].used*2 >= o.tables[last].slots {
		if err := o.addTable(); err != nil {
			return 0, err
		}
	}
	var at int64
	for i := 0; i < len(o.tables) && n == 0; i++ {
		if at, n, err = o.probe(o.tables[i], key); err != nil {
			return 0, err
		}
	}
	if n == 0 {
		o.tables[len(o.tables)-1].used++
	}
	slot, _ := binary.Append(nil, binary.LittleEndian, []uint64{key[0], key[1], n + 1}) // it takes any slice of numbers
	_, err = o.file.WriteAt(slot, at)
	return n, err
}

// probe returns the offset and count of the key's slot, or of the empty one where it belongs.
func (o *occurrences) probe(t spilled, key fingerprint) (at int64, n uint64, err error) {
	var buffer [probeSlots * slotSize]byte
	for i := int64(key[0] % uint64(t.slots)); ; i %= t.slots {
		slots := buffer[:min(probeSlots, t.slots-i)*slotSize]
		if _, err := o.file.ReadAt(slots, t.offset+i*slotSize); err != nil {
			return 0, 0, err
		}
		for ; len(slots) > 0; slots, i = slots[slotSize:], i+1 {
			n := binary.LittleEndian.Uint64(slots[16:])
			if n == 0 || key == (fingerprint{binary.LittleEndian.Uint64(slots), binary.LittleEndian.Uint64(slots[8:])}) {
				return t.offset + i*slotSize, n, nil
			}
		}
	}
}

func (o *occurrences) addTable() (err error) {
	t := spilled{slots: 16 * int64(o.inMemory)}
	if len(o.tables) > 0 {
		last := o.tables[len(o.tables)-1]
		t = spilled{offset: last.offset + last.slots*slotSize, slots: 4 * last.slots}
	} else {
		if o.file, err = os.CreateTemp("", "sealdex-import-"); err != nil {
			return err
		}
		_ = os.Remove(o.file.Name()) // so that a kill leaves nothing; Windows must wait for close
	}
	o.tables = append(o.tables, t)
	return o.file.Truncate(t.offset + t.slots*slotSize)
}

func (o *occurrences) close() error {
	if o.file == nil {
		return nil
	}
	err := o.file.Close()
	if removal := os.Remove(o.file.Name()); !errors.Is(removal, os.ErrNotExist) {
		return errors.Join(err, removal)
	}
	return err
}
