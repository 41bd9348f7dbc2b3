package records

import (
	"context"
	"errors"
	"net/url"
	"strconv"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store"
)

// checkDimensions holds every vector of a model to one length.
func (s *Store) checkDimensions(ctx context.Context, corpus string, recs []search.Record) error {
	wrong := func(model string, got, want int) error {
		return base.Errorf(base.ErrInvalid,
			"a vector has %d dimensions and model %q has %d; embed it again, or label it with its own model", got, model, want)
	}
	lengths := map[string]int{}
	for _, rec := range recs {
		if n := len(rec.Vector); n > 0 {
			if first, ok := lengths[rec.Model]; ok && first != n {
				return wrong(rec.Model, n, first)
			}
			lengths[rec.Model] = n
		}
	}
	for model, n := range lengths {
		want, err := s.dimension(ctx, corpus, model, n)
		if err != nil {
			return err
		}
		if n != want {
			return wrong(model, n, want)
		}
	}
	return nil
}

// dimension returns the length of a model's vectors: as declared, or else as first stored.
func (s *Store) dimension(ctx context.Context, corpus, model string, first int) (int, error) {
	if n, ok := s.Schema.Corpora[corpus].Dimensions[model]; ok {
		return n, nil
	}
	name := "dimensions/" + url.PathEscape(corpus) + "/" + url.PathEscape(model)
	if n, ok := s.dimensions.Load(name); ok {
		return n.(int), nil
	}
	note := []byte(strconv.Itoa(first))
	err := s.Rows.SwapNote(ctx, name, nil, note)
	if errors.Is(err, store.ErrConflict) {
		note, err = s.Rows.Note(ctx, name)
	}
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(string(note))
	if err != nil {
		return 0, base.Errorf(base.ErrCorrupt, "the stored dimension of model %q is unreadable; declare it in the corpus", model)
	}
	s.dimensions.Store(name, n)
	return n, nil
}
