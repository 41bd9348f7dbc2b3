package importer

import (
	"encoding/base64"
	"errors"
	"time"

	"github.com/sealdex/sealdex/engine/search"
)

// Exported is a record as a line of JSON. Import knows one by its namespace, corpus, id and
// tags together, and restores all of it.
type Exported struct {
	Namespace string          `json:"namespace"`
	Corpus    string          `json:"corpus"`
	ID        string          `json:"id"`
	Time      time.Time       `json:"time,omitzero"`
	Text      string          `json:"text"`
	Fields    []exportedField `json:"fields,omitempty"`
	Tags      search.Tags     `json:"tags"`
	Data      []byte          `json:"data,omitempty"`
	Model     string          `json:"model,omitempty"`
	Vector    []float32       `json:"vector,omitempty"`
}

type exportedField struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// Export returns rec, of the index from, ready to be marshalled.
func Export(from Target, rec search.Record) Exported {
	if rec.Tags == nil {
		rec.Tags = search.Tags{}
	}
	var fields []exportedField
	for _, f := range rec.Fields {
		fields = append(fields, exportedField(f))
	}
	return Exported{
		Namespace: from.Namespace, Corpus: from.Corpus, ID: rec.ID, Time: rec.Time,
		Text: rec.Text, Fields: fields, Tags: rec.Tags, Data: rec.Data, Model: rec.Model, Vector: rec.Vector,
	}
}

func isExported(fields []field) bool {
	return find(fields, "corpus").kind == quoted && find(fields, "namespace").kind == quoted &&
		find(fields, "id").kind == quoted && find(fields, "tags").kind == object
}

// readExported reads the fields that only an exported record has.
func readExported(it *item, fields []field) (err error) {
	rec := &it.record
	it.target = Target{find(fields, "namespace").text, find(fields, "corpus").text}
	if !readTagsObject(rec, fields) {
		return errors.New("a tag holds an object; give each tag a list of texts")
	}
	if v := find(fields, "data"); !v.blank() {
		if rec.Data, err = base64.StdEncoding.DecodeString(v.text); err != nil {
			return errors.New("data must be base64, as export writes it; export the record again")
		}
	}
	named, _ := find(fields, "fields").list()
	for _, v := range named {
		if v.kind != object {
			return errors.New("each of the fields must be an object with a name and a text; export the record again")
		}
		f := members(v.text)
		rec.Fields = append(rec.Fields, search.Field{Name: find(f, "name").text, Text: find(f, "text").text})
	}
	rec.Model = find(fields, "model").text
	if v := find(fields, "vector"); !v.blank() {
		rec.Vector, err = parseVector(v)
	}
	return err
}
