package records

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/search/vector"
	"github.com/sealdex/sealdex/internal/store"
)

// Purpose is what the engine's own records are sealed for.
const Purpose = "sealdex.record"

// Sealer is one namespace's part of the key ring, without its keys.
type Sealer interface {
	// Usable fails while the keys may not be used, as when their tenant is locked or erased.
	Usable(ctx context.Context) error
	// Confirm is Usable as of now, for a read that has found records missing: an erasure may be why.
	Confirm(ctx context.Context) error
	Blind(ctx context.Context, purpose string, value []byte) ([]byte, error)
	// BlindToRead mints no key. Unless its token is lasting, it changes once the tenant has one.
	BlindToRead(ctx context.Context, purpose string, value []byte) (token []byte, lasting bool, err error)
	Seal(ctx context.Context, class, purpose, recordKey string, plain []byte) ([]byte, error)
	OpenInPlace(ctx context.Context, purpose, recordKey string, envelope []byte) ([]byte, error)
}

// Key returns the record key that binds an envelope to one ID of one index.
func Key(ix store.Index, id string) string {
	return ix.Namespace + "\x00" + ix.Corpus + "\x00" + id
}

// Class returns the class of data keys that seals a corpus's records.
func Class(corpus schema.Corpus) string { return cmp.Or(corpus.Class, schema.DefaultClass) }

// Codec seals and opens the records of one index.
type Codec struct {
	sealer Sealer
	index  store.Index
	corpus schema.Corpus

	tracked       bool
	textColumns   []string
	textPurposes  []string
	vectorPurpose string
}

// NewCodec returns the codec that the declaration gives an index.
func NewCodec(sealer Sealer, declared schema.Schema, ix store.Index) *Codec {
	c := &Codec{sealer: sealer, index: ix, corpus: declared.Corpora[ix.Corpus]}
	for _, table := range declared.Tables {
		if table.Index == nil || table.Index.Corpus != ix.Corpus {
			continue
		}
		c.tracked, c.textColumns = true, table.Index.Text
		c.vectorPurpose = table.Seal[table.Index.Vector].Purpose
		for _, column := range table.Index.Text {
			c.textPurposes = append(c.textPurposes, table.Seal[column].Purpose)
		}
	}
	return c
}

// Tracked reports whether the index's records are rows of a host's table.
func (c *Codec) Tracked() bool { return c.tracked }

// Seal turns checked records into writes.
func (c *Codec) Seal(ctx context.Context, records []search.Record) ([]store.Write, error) {
	writes := make([]store.Write, len(records))
	var plain []byte
	for i := range records {
		rec := &records[i]
		plain = Append(plain[:0], rec)
		sealed, err := c.sealer.Seal(ctx, Class(c.corpus), Purpose, Key(c.index, rec.ID), plain)
		if err != nil {
			return nil, err
		}
		writes[i] = store.Write{ID: rec.ID, Envelope: sealed}
	}
	return writes, nil
}

// Open opens a row, and overwrites its envelopes in doing so. When the row is corrupt, the record
// that comes with the error holds what is known without opening it: the ID, and for a tracked
// table the time and tags.
func (c *Codec) Open(ctx context.Context, row store.Row) (rec search.Record, err error) {
	visible := search.Record{ID: row.ID}
	if row.Host == nil {
		rec, err = c.openOwn(ctx, row)
	} else {
		visible.Time, visible.Tags = row.Host.Time.UTC(), row.Host.Tags
		rec, err = c.openHost(ctx, visible, row.Host)
	}
	if errors.Is(err, base.ErrCorrupt) {
		return visible, fmt.Errorf("record %q: %w", row.ID, err)
	}
	return rec, err
}

// Opened is a record, or what is known of one that is corrupt.
type Opened struct {
	search.Record
	Err     error // of the kind corrupt, or nil
	Visible bool  // the time and tags are known even if it is corrupt
}

// OpenAll fails only for what is not a row's own fault, such as a custodian's outage.
func (c *Codec) OpenAll(ctx context.Context, rows []store.Row) ([]Opened, error) {
	opened := make([]Opened, len(rows))
	for i, row := range rows {
		rec, err := c.Open(ctx, row)
		if err != nil && !errors.Is(err, base.ErrCorrupt) {
			return nil, err
		}
		opened[i] = Opened{Record: rec, Err: err, Visible: row.Host != nil}
	}
	return opened, nil
}

func (c *Codec) openOwn(ctx context.Context, row store.Row) (search.Record, error) {
	plain, err := c.sealer.OpenInPlace(ctx, Purpose, Key(c.index, row.ID), row.Envelope)
	if err != nil {
		return search.Record{}, err
	}
	if len(plain) > 0 && plain[0] > version {
		return search.Record{}, base.Errorf(base.ErrNewerFormat,
			"record %q has format %d and this release reads %d; upgrade Sealdex", row.ID, plain[0], version)
	}
	rec, err := Decode(row.ID, plain)
	if err != nil {
		return rec, base.Errorf(base.ErrCorrupt, "%w; write it again or restore a backup", err)
	}
	return rec, nil
}

func (c *Codec) openHost(ctx context.Context, rec search.Record, row *store.HostRow) (search.Record, error) {
	for i, cell := range row.Text {
		plain, err := c.openCell(ctx, c.textPurposes[i], row.Key, cell)
		if err != nil {
			return rec, err
		}
		if len(plain) > 0 && rec.Text != "" {
			rec.Text += "\n"
		}
		rec.Fields = append(rec.Fields, search.Field{Name: c.textColumns[i], Text: string(plain)})
		rec.Text += rec.Fields[i].Text
	}
	plain, err := c.openCell(ctx, c.vectorPurpose, row.Key, row.Vector)
	if err != nil || len(plain) == 0 {
		return rec, err
	}
	v, ok := DecodeVector(plain)
	if want, declared := c.corpus.Dimensions[row.Model]; !ok || vector.Check(v) != nil || declared && len(v) != want {
		return rec, base.Errorf(base.ErrCorrupt, "its vector is zero, not finite or of the wrong dimension; embed it again")
	}
	rec.Vector, rec.Model = v, row.Model
	return rec, nil
}

func (c *Codec) openCell(ctx context.Context, purpose, key string, cell store.Cell) ([]byte, error) {
	if cell.Envelope == nil {
		return cell.Plain, nil
	}
	return c.sealer.OpenInPlace(ctx, purpose, key, cell.Envelope)
}
