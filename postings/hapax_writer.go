package postings

import (
	"bytes"
	"encoding/hex"
	"slices"
)

// A hapaxWriter gathers the [hapaxes] of a writer, which meets them in byte order.
type hapaxWriter struct {
	groups []*gatheredHapaxes // in the order in which they are stored
	// firstWord is the word number of the first that has a cell, once all are numbered.
	firstWord uint32
}

type gatheredHapaxes struct {
	hapaxGroup
	// For each, its provisional word number, or its document if it has no cell.
	numbers []uint32
}

// addSole adds a term whose frequencies sum to 1, given its forms and its document.
func (w *writer) addSole(text []byte, forms []writtenForm, doc uint32) {
	kind, number, ok := w.asHapax(text, forms, doc)
	if !ok {
		var list [12]byte
		w.addTerm(text, forms, appendSoleList(list[:0], doc), 1)
		return
	}
	w.hapaxes.add(kind, text, number)
}

func (w *writer) asHapax(text []byte, forms []writtenForm, doc uint32) (kind hapaxKind, number uint32, ok bool) {
	// An index without cells is one of tags, whose terms are read in order and are better off in one place.
	if w.cells == 0 || len(text) == 0 || len(text) > maxHapax {
		return 0, 0, false
	}
	kind, number, ok = withoutCell, doc, true
	for _, f := range forms {
		u := &w.words[f.number]
		switch {
		case u.used == [2]bool{}:
			continue
		case kind != withoutCell || u.frequency != 1: // the cells of a forged index may disagree with its lists
			return 0, 0, false
		case u.formless:
			kind = withoutForm
		case bytes.Equal(f.text, text):
			kind, ok = writtenKind(text)
		default:
			return 0, 0, false
		}
		number = f.number
	}
	return kind, number, ok
}

func (h *hapaxWriter) add(kind hapaxKind, text []byte, number uint32) {
	wanted := hapaxGroup{kind: kind, size: len(text)}
	if kind == digest {
		wanted.size /= 2
	}
	at, found := slices.BinarySearchFunc(h.groups, wanted, func(g *gatheredHapaxes, wanted hapaxGroup) int { return g.compare(&wanted) })
	if !found {
		h.groups = slices.Insert(h.groups, at, &gatheredHapaxes{hapaxGroup: wanted})
	}
	g := h.groups[at]
	if len(g.numbers) == cap(g.numbers) { // append would copy them far more often
		g.numbers = slices.Grow(g.numbers, len(g.numbers)+1)
		g.keys = slices.Grow(g.keys, cap(g.numbers)*g.size-len(g.keys))
	}
	g.numbers = append(g.numbers, number)
	if kind == digest {
		g.keys, _ = hex.AppendDecode(g.keys, text) // writtenKind has checked the digits
	} else {
		g.keys = append(g.keys, text...)
	}
}

// numberHapaxes gives word numbers to those that have cells, after the last term has been added.
func (w *writer) numberHapaxes() (withCells uint32) {
	w.hapaxes.firstWord = w.wordCount + 1
	for _, g := range w.hapaxes.groups {
		if g.kind == withoutCell {
			continue
		}
		for _, number := range g.numbers {
			u := &w.words[number]
			w.wordCount++
			u.long, u.docs = [2]uint32{w.wordCount}, 0
			if u.used[asDerived] {
				w.greatestDerived = w.wordCount
			}
		}
	}
	return w.wordCount + 1 - w.hapaxes.firstWord
}

func (h *hapaxWriter) table() (table []byte) {
	for _, g := range h.groups {
		table = appendUvarints(table, uint32(g.kind), uint32(g.size), uint32(len(g.numbers)))
	}
	return table
}

// shapes returns those of the three arrays, which an index without hapaxes leaves out.
func (h *hapaxWriter) shapes(docs int) []shape {
	if len(h.groups) == 0 {
		return nil
	}
	keyBytes, cellless := 0, 0
	for _, g := range h.groups {
		keyBytes += len(g.keys)
		if g.kind == withoutCell {
			cellless += len(g.numbers)
		}
	}
	return []shape{{len(h.table()), 1}, {keyBytes, 1}, {cellless, widthOf(docs)}}
}

// fill writes the arrays that shapes has described.
func (h *hapaxWriter) fill(arrays []array) {
	if len(h.groups) == 0 {
		return
	}
	copy(arrays[0].data, h.table())
	keys, docs, hapax := arrays[1].data, &arrays[2], uint32(0)
	for _, g := range h.groups {
		keys = keys[copy(keys, g.keys):]
		if g.kind != withoutCell {
			continue
		}
		for _, doc := range g.numbers {
			docs.set(hapax, doc)
			hapax++
		}
	}
}
