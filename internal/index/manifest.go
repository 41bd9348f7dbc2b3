package index

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
)

// Manifest lists the segments of an index. It is stored as sealed JSON, so that a replica of any
// release can read whose it is and when it was written.
type Manifest struct {
	// Variant names the segment format and the analyser. A replica reads only its own.
	Variant    string    `json:"variant"`
	Generation string    `json:"generation"`
	Written    time.Time `json:"written"`
	// Rebuilding marks the place while the records are read again. No replica flushes over it,
	// so a rebuild cannot be starved by a busy index.
	Rebuilding bool              `json:"rebuilding,omitempty"`
	Segments   []manifestSegment `json:"segments,omitempty"`
	Unreadable []manifestRow     `json:"unreadable,omitempty"`
}

type manifestSegment struct {
	ID           uuid.UUID       `json:"id"`
	Deleted      []byte          `json:"deleted,omitempty"` // a Roaring bitmap of document numbers
	DeletedSince time.Time       `json:"deleted_since,omitzero"`
	Vectors      []manifestBlock `json:"vectors,omitempty"`
}

type manifestBlock struct {
	ID         uuid.UUID `json:"id"`
	Model      string    `json:"model"`
	Dimensions int       `json:"dimensions"`
	Rows       int       `json:"rows"`
}

func (listed manifestBlock) block() *block {
	return &block{space: space{listed.Model, listed.Dimensions}, id: listed.ID, rows: listed.Rows}
}

// manifestRow is a row that did not open when it was indexed.
type manifestRow struct {
	ID    string              `json:"id"`
	Known bool                `json:"known,omitempty"`
	Time  int64               `json:"time,omitempty"`
	Tags  map[string][]string `json:"tags,omitempty"`
}

// DecodeManifest reads the plaintext of a manifest.
func DecodeManifest(plain []byte) (*Manifest, error) {
	var m Manifest
	if len(plain) > 0 && plain[0] == 0 {
		// Format 1 framed its manifests. No replica may use one now, so it reads as that of no variant,
		// written long ago, which any replica replaces at once.
		return &m, nil
	}
	if json.Unmarshal(plain, &m) != nil || !m.distinct() {
		// The decoder's own message may quote a tag value.
		return nil, base.Errorf(base.ErrCorrupt, "the manifest is malformed; run reindex")
	}
	return &m, nil
}

// ids lists the segments and blocks.
func (m *Manifest) ids() (ids []uuid.UUID) {
	for _, seg := range m.Segments {
		ids = append(ids, seg.ID)
		for _, b := range seg.Vectors {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

func (m *Manifest) distinct() bool {
	seen := map[uuid.UUID]bool{uuid.Nil: true}
	for _, id := range m.ids() {
		if seen[id] {
			return false
		}
		seen[id] = true
	}
	return true
}
