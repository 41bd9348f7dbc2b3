package records

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"reflect"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// Unless the corpus declares it, the length of a model's vectors in an index is that of the vectors
// which the index holds now. Asking would load the index at every Put, so a note remembers the length
// that was last accepted, and the index is asked only when a Put differs from the note. The note
// decides nothing by itself: one that a rolled-back transaction or a dropped index left behind is
// simply replaced. Its name is a blind token, since a model's name is sealed with its records.
const dimensionsPurpose = "sealdex.dimensions"

// A claim is a note that a transaction has set. The index cannot see that transaction's vectors yet.
type claim struct {
	tx     pgx.Tx
	note   string
	length int
}

func wrongLength(got, want int) error {
	return base.Errorf(base.ErrInvalid,
		"a vector has %d dimensions, and the others of its model have %d; embed it again, or label it with its own model", got, want)
}

// checkDimensions holds every vector of a model in one index to one length.
func (s *Store) checkDimensions(ctx context.Context, name store.Index, recs []search.Record, tx pgx.Tx) error {
	declared, lengths := s.Schema.Corpora[name.Corpus].Dimensions, map[string]int{}
	for _, rec := range recs {
		if len(rec.Vector) == 0 {
			continue
		}
		lengths[rec.Model] = cmp.Or(declared[rec.Model], lengths[rec.Model], len(rec.Vector))
		if len(rec.Vector) != lengths[rec.Model] {
			return wrongLength(len(rec.Vector), lengths[rec.Model])
		}
	}
	for model, length := range lengths {
		if declared[model] != 0 {
			continue
		}
		if err := s.checkAgainstIndex(ctx, name, recs, tx, model, length); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) checkAgainstIndex(ctx context.Context, name store.Index, recs []search.Record, tx pgx.Tx, model string, length int) error {
	token, err := s.Sealer(name.Namespace).Blind(ctx, dimensionsPurpose, []byte(Key(name, model)))
	if err != nil {
		return err
	}
	note, want := "vectors/"+hex.EncodeToString(token), strconv.Itoa(length)
	held, err := s.Rows.Note(ctx, note)
	if err != nil || string(held) == want {
		return err
	}
	if last := s.lastClaim.Load(); last != nil && last.note == note && last.tx == tx {
		return wrongLength(length, last.length)
	}

	replaced := make([]string, len(recs))
	for i, rec := range recs {
		replaced[i] = rec.ID
	}
	counts, err := s.Indexes.VectorLengths(ctx, name, model, replaced)
	if err != nil {
		return err
	}
	for other, count := range counts {
		if count > counts[length] {
			return wrongLength(length, other)
		}
	}
	if tx != nil && reflect.ValueOf(tx).Comparable() {
		s.lastClaim.Store(&claim{tx, note, length})
	}
	err = s.Rows.SwapNote(ctx, note, held, []byte(want))
	if errors.Is(err, store.ErrConflict) {
		// Another writer is putting its first vector too, and the one that set the note wins.
		held, err = s.Rows.Note(ctx, note)
		if other, _ := strconv.Atoi(string(held)); err == nil && other != length {
			return wrongLength(length, other)
		}
	}
	return err
}
