package embedded

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/store"
	"github.com/sealdex/sealdex/internal/store/embedded/merkle"
)

// pageBytes ends a page of Scan, and bounds the rows that Changes returns.
const pageBytes = 8 << 20

// maxSearchBytes tells the hits of a search, which may well be read again, from a page of a catch-up.
const maxSearchBytes = 256 << 10

func (s *Store) Write(ctx context.Context, ix store.Index, writes []store.Write) error {
	return s.write(ctx, func(tx *txn) error {
		h, err := tx.head(ix)
		if err == nil && slices.ContainsFunc(writes, func(w store.Write) bool { return w.Envelope != nil }) {
			h, err = tx.openHead(ix) // deletes alone do not make an index
		}
		if err != nil || h.number == 0 || len(writes) == 0 {
			return err
		}
		records, now := h.prefix(recordTag), time.Now()
		for _, w := range writes {
			h.records += tx.writeRecord(records+w.ID, w.Envelope)
			tx.logChange(&h, w.ID, now)
		}
		tx.setHead(ix, h)
		return nil
	})
}

// writeRecord puts a record, or deletes it for a nil envelope, and returns the change in their count.
func (tx *txn) writeRecord(key string, envelope []byte) (added int64) {
	var existed bool
	if envelope == nil {
		existed = tx.delete(key)
	} else {
		existed, added = tx.putApart(key, envelope), 1
	}
	if existed {
		added--
	}
	return added
}

func (tx *txn) logChange(h *head, id string, now time.Time) {
	tx.counters.log++
	h.last, h.entries = tx.counters.log, h.entries+1
	tx.put(h.prefix(logTag)+fixed(h.last), encodeLogEntry(now, id))
}

func (s *Store) Swap(ctx context.Context, ix store.Index, swaps []store.Swap) (int, error) {
	var applied int
	err := s.write(ctx, func(tx *txn) error {
		applied = 0
		h, err := tx.head(ix)
		if err != nil {
			return err
		}
		records, now := h.prefix(recordTag), time.Now()
		for _, swap := range swaps {
			key := records + swap.ID
			switch held, err := tx.findEnvelope(key); {
			case err != nil:
				return err
			case held == nil || !bytes.Equal(held, swap.Old):
				continue
			case swap.New != nil:
				tx.putApart(key, swap.New)
			default:
				tx.delete(key)
				tx.logChange(&h, swap.ID, now)
				h.records--
			}
			applied++
		}
		if applied > 0 {
			tx.setHead(ix, h)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return applied, nil
}

func (s *Store) Get(ctx context.Context, ix store.Index, ids []string) (rows []store.Row, err error) {
	err = s.read(ctx, func(v view) error {
		h, err := v.head(ix)
		if err != nil {
			return err
		}
		found, size, err := v.findRecords(h, slices.Clone(ids))
		rows = v.rows(h, found)
		if size > maxSearchBytes {
			s.file.ReadInBulk(size)
		}
		return err
	})
	return rows, err
}

// findRecords returns the entry of each record among ids once, and their size. It reorders ids.
func (v view) findRecords(h head, ids []string) (found []merkle.Entry, size int, err error) {
	slices.Sort(ids)
	records := h.prefix(recordTag)
	found = make([]merkle.Entry, 0, len(ids))
	for _, id := range slices.Compact(ids) {
		e, ok, err := v.reader.Find(v.tree, records+id)
		if err != nil {
			return nil, 0, err
		}
		if ok {
			found, size = append(found, e), size+e.Size()
		}
	}
	return found, size, nil
}

func (v view) rows(h head, records []merkle.Entry) []store.Row {
	rows, idStart := make([]store.Row, len(records)), len(h.prefix(recordTag))
	for i, e := range records {
		rows[i] = store.Row{ID: e.Key[idStart:], Envelope: v.envelope(e)}
	}
	return rows
}

// Scan goes in the byte order of IDs.
func (s *Store) Scan(ctx context.Context, ix store.Index, after string, limit int) (rows []store.Row, err error) {
	err = s.read(ctx, func(v view) error {
		h, err := v.head(ix)
		if err != nil || limit <= 0 {
			return err
		}
		found, size := make([]merkle.Entry, 0, min(int64(limit), h.records)), 0
		err = v.each(h.prefix(recordTag), after+"\x00", func(e merkle.Entry) (bool, error) {
			found, size = append(found, e), size+e.Size()
			return len(found) < limit && size < pageBytes, nil
		})
		if err == nil {
			rows = v.rows(h, found)
			s.file.ReadInBulk(size)
		}
		return err
	})
	return rows, err
}

func (s *Store) Drop(ctx context.Context, ix store.Index) error {
	return s.write(ctx, func(tx *txn) error {
		h, err := tx.head(ix)
		if err != nil || h.number == 0 {
			return err
		}
		tx.setHead(ix, head{})
		return tx.deleteAll(h.prefix(""), nil)
	})
}

func (s *Store) List(ctx context.Context) (indexes []store.Index, err error) {
	err = s.read(ctx, func(v view) error {
		return v.heads(func(ix store.Index, h head) error {
			if h.records > 0 || h.entries > 0 || h.manifest != uuid.Nil {
				indexes = append(indexes, ix)
			}
			return nil
		})
	})
	return indexes, err
}
