package main

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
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
	// An envelope begins with its version and the ID of its key.
	at := bytes.Index(stored, append([]byte{2}, d.dataKey[:]...))
	if at < 0 {
		return fmt.Errorf("%w: no record is in the store's files; please report this", engine.ErrCorrupt)
	}
	for line := range strings.Lines(hex.Dump(stored[at:min(at+64, len(stored))])) {
		d.printf("    %s", line[len("00000000  "):])
	}
	own := d.words.in(blank)
	maps.DeleteFunc(d.words, func(word [wordBytes]byte, _ bool) bool { return own[word] || d.visible[word] })
	found := d.words.in(stored)
	d.printf("\n   Text, times, tags and the index are all ciphertext. IDs, sizes and counts can be seen.\n")
	d.printf("   Searched every file for the %s in these records, and found %d.\n", plural(len(d.words), "long word"), len(found))
	if len(found) > 0 {
		return fmt.Errorf("%w: words of the records are in the store's files; please report this", engine.ErrCorrupt)
	}
	return nil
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
