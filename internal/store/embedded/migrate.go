package embedded

import (
	"encoding/binary"
	"errors"

	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
)

// formerDimensions begins the notes in which format 1 named each model in the clear.
const formerDimensions = noteTag + "dimensions/"

// migrate is the store's own part of leaving format 1, whose tree, log and envelopes are read as they
// are. It removes the notes that must not stay in the files, and asks for an erasure, since format 1
// did not record its deletions. It is one checkpoint, so a crash leaves the folder wholly before it or
// after it; and from that checkpoint on, a release that reads only format 1 refuses the folder.
func (s *Store) migrate() error {
	tx := s.begin()
	err := boltfile.Guard(func() error {
		if binary.LittleEndian.Uint32(s.tip.anchor.stored) < store.Format {
			return errors.Join(tx.deleteAll(formerDimensions, nil), tx.noteDeletion())
		}
		return tx.deleteAll(formerDimensions, nil)
	})
	if err != nil || len(tx.edits) == 0 {
		return err
	}
	return s.saveAndScrub(tx)
}
