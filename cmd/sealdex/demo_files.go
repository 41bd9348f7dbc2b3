package main

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine"
)

// Shorter words would turn up in any ciphertext, by chance.
const wordBytes = 7

var longWord = regexp.MustCompile(`\pL{7,}`)

// words are known by how they begin, so that a stem is found too.
type words map[[wordBytes]byte]bool

func (w words) add(text string) {
	for _, word := range longWord.FindAllString(text, -1) {
		w[[wordBytes]byte([]byte(word))] = true
	}
}

// in returns those of the words that data holds.
func (w words) in(data []byte) words {
	found := words{}
	for ; len(data) >= wordBytes; data = data[1:] {
		if start := [wordBytes]byte(data); w[start] {
			found[start] = true
		}
	}
	return found
}

func (d *demo) showFiles(store, control string) error {
	stored, err := readFiles(store)
	if err != nil {
		return err
	}
	blank, err := readFiles(control)
	if err != nil {
		return err
	}
	for line := range strings.Lines(hex.Dump(recordIn(stored, d.lastID))) {
		d.printf("    %s", line[len("00000000  "):])
	}
	own := d.words.in(blank)
	maps.DeleteFunc(d.words, func(word [wordBytes]byte, _ bool) bool { return own[word] || d.visible[word] })
	found := d.words.in(stored)
	d.printf("\n   IDs such as %s can be seen. Text, times, tags and the index are ciphertext.\n", oneLine(d.lastID))
	d.printf("   Looked through every file for the records' %s: found %d.\n", plural(len(d.words), "long word"), len(found))
	if len(found) > 0 {
		return fmt.Errorf("%w: words of the records are in the store's files; please report this", engine.ErrCorrupt)
	}
	return nil
}

// recordIn returns the place in data where id is followed by the most varied bytes: its record.
func recordIn(data []byte, id string) (best []byte) {
	const shown = 96
	variety := func(b []byte) int { return len(slices.Compact(slices.Sorted(slices.Values(b)))) }
	for at := bytes.Index(data, []byte(id)); at >= 0; at = bytes.Index(data, []byte(id)) {
		if place := data[at:min(at+shown, len(data))]; variety(place) > variety(best) {
			best = place
		}
		data = data[at+1:]
	}
	return best
}

func readFiles(dir string) (all []byte, err error) {
	folder := os.DirFS(dir)
	err = fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(folder, path)
		all = append(all, content...)
		return err
	})
	return all, err
}
