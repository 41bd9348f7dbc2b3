// Package eval measures how well a search finds what a labelled set says it should.
package eval

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

// Set is a labelled set in BEIR's layout.
type Set struct {
	Documents []Document
	// Queries are those that have a relevant document.
	Queries []Query
}

// Document is a line of corpus.jsonl.
type Document struct {
	ID           string    `json:"_id"`
	Title        string    `json:"title"`
	Text         string    `json:"text"`
	Conversation string    `json:"conversation"`
	Speaker      string    `json:"speaker"`
	Time         time.Time `json:"time"`
}

// Query is a line of queries.jsonl. One that names a conversation is searched only within it.
type Query struct {
	ID           string `json:"_id"`
	Text         string `json:"text"`
	Conversation string `json:"conversation"`
	// Grades holds the relevant documents by ID. Each grade is above zero.
	Grades map[string]float64 `json:"-"`
}

// HasConversations reports whether the documents are messages.
func (s *Set) HasConversations() bool {
	return slices.ContainsFunc(s.Documents, func(d Document) bool { return d.Conversation != "" })
}

// HasSpeakers reports whether the documents say who wrote them.
func (s *Set) HasSpeakers() bool {
	return slices.ContainsFunc(s.Documents, func(d Document) bool { return d.Speaker != "" })
}

// Load reads corpus.jsonl, queries.jsonl and qrels.tsv from dir.
func Load(dir string) (*Set, error) {
	documents, err := readObjects(filepath.Join(dir, "corpus.jsonl"), func(d Document) string { return d.ID })
	if err != nil {
		return nil, err
	}
	queries, err := readObjects(filepath.Join(dir, "queries.jsonl"), func(q Query) string { return q.ID })
	if err != nil {
		return nil, err
	}
	grades, err := readGrades(filepath.Join(dir, "qrels.tsv"))
	if err != nil {
		return nil, err
	}
	set := &Set{Documents: documents}
	for _, q := range queries {
		q.Grades = grades[q.ID]
		if len(q.Grades) > 0 {
			set.Queries = append(set.Queries, q)
		}
	}
	if !set.answerable() {
		return nil, base.Errorf(base.ErrInvalid,
			"no line of qrels.tsv grades a document of corpus.jsonl above zero for a query of queries.jsonl; check that their IDs agree")
	}
	return set, nil
}

func (s *Set) answerable() bool {
	present := make(map[string]bool, len(s.Documents))
	for _, d := range s.Documents {
		present[d.ID] = true
	}
	for _, q := range s.Queries {
		for id := range q.Grades {
			if present[id] {
				return true
			}
		}
	}
	return false
}

func readObjects[T Document | Query](path string, idOf func(T) string) ([]T, error) {
	var objects []T
	seen := map[string]bool{}
	err := eachLine(path, func(line []byte) error {
		var object T
		if json.Unmarshal(line, &object) != nil { // its message could quote the line
			return errors.New("write a JSON object whose _id, title, text, conversation and speaker are strings, with any time in RFC 3339")
		}
		id := idOf(object)
		if id == "" || seen[id] {
			return errors.New("give it an _id of its own")
		}
		seen[id], objects = true, append(objects, object)
		return nil
	})
	return objects, err
}

func readGrades(path string) (map[string]map[string]float64, error) {
	grades := map[string]map[string]float64{}
	first := true
	err := eachLine(path, func(line []byte) error {
		mayBeHeader := first
		first = false
		fields := strings.Split(string(line), "\t")
		if len(fields) != 3 {
			return errors.New("write a query ID, a document ID and a grade, with tabs between them")
		}
		query, document := strings.TrimSpace(fields[0]), strings.TrimSpace(fields[1])
		grade, err := strconv.ParseFloat(strings.TrimSpace(fields[2]), 64)
		switch {
		case err != nil && !mayBeHeader:
			return errors.New("write the grade as a number")
		case err == nil && grade > 0:
			if grades[query] == nil {
				grades[query] = map[string]float64{}
			}
			grades[query][document] = grade
		}
		return nil
	})
	return grades, err
}

// eachLine calls read for each line that is not blank, and adds the place to its error.
func eachLine(path string, read func(line []byte) error) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("%w; a labelled set is a folder with corpus.jsonl, queries.jsonl and qrels.tsv", err)
	}
	defer file.Close()
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 2*limit.Text)
	number := 1
	for ; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := read(line); err != nil {
				return base.Errorf(base.ErrInvalid, "%s, line %d: %w", path, number, err)
			}
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s, line %d: %w", path, number, err)
	}
	return nil
}
