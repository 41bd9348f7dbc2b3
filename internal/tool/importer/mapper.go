package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/records"
)

func (o Options) textFields() []string {
	if len(o.Text) == 0 {
		return []string{"text"}
	}
	return o.Text
}

// named lists the fields that the options name.
func (o Options) named() []string {
	names := slices.Concat([]string{o.ID, o.Time, o.NamespaceFrom, o.Vector}, o.Text, o.Tags)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// read adds to those the fields that are found unasked.
func (o Options) read() []string {
	return slices.Concat(o.named(), o.textFields(), []string{cmp.Or(o.ID, "id"), cmp.Or(o.Time, "time")}, slices.Collect(maps.Values(o.Threads)))
}

// mapper makes records of rows.
type mapper struct {
	opts    Options
	ids     *idMaker
	missing []string        // named fields that no row has had yet
	seen    map[string]bool // the first few names of fields
}

const namesRemembered = 24

func (m *mapper) item(ctx context.Context, r row) (item, error) {
	it := item{line: r.line, size: r.size, target: m.opts.Target}
	if err := m.fill(&it, r.fields); err != nil {
		return item{}, badRow(r.line, "%s", problem(err))
	}
	var err error
	if it.record.ID == "" {
		if it.record.ID, err = m.ids.next(ctx, it.target, r.fields); err != nil {
			return item{}, err
		}
	}
	// Refuse here, where the line is known, what the engine would refuse in a batch.
	if err := cmp.Or(limit.CheckName("namespace", it.target.Namespace), limit.CheckName("corpus", it.target.Corpus), records.Check(&it.record)); err != nil {
		return item{}, badRow(r.line, "%s", problem(err))
	}
	return it, nil
}

func (m *mapper) fill(it *item, fields []field) error {
	m.missing = slices.DeleteFunc(m.missing, func(name string) bool { return find(fields, name).kind != absent })
	rec := &it.record
	var err error
	exported := isExported(fields)
	if exported {
		err = readExported(it, fields)
	} else {
		m.remember(fields, readTagsObject(rec, fields))
	}
	return cmp.Or(
		err,
		m.readTarget(&it.target, fields),
		m.readID(rec, fields),
		m.readVector(rec, fields),
		m.readText(rec, fields),
		m.readTime(rec, fields),
		m.readTags(it, fields, exported),
	)
}

func (m *mapper) remember(fields []field, tookTags bool) {
	for _, f := range fields {
		if len(m.seen) < namesRemembered && isNamed(f.name) && (!tookTags || !sameName(f.name, "tags")) {
			m.seen[strings.TrimSpace(f.name)] = true
		}
	}
}

func (m *mapper) unusedAndMissing() (unused, missing []string) {
	read := m.opts.read()
	unused = slices.DeleteFunc(slices.Sorted(maps.Keys(m.seen)), func(seen string) bool {
		return slices.ContainsFunc(read, func(name string) bool {
			outer, _, _ := strings.Cut(name, ".")
			return sameName(name, seen) || sameName(outer, seen)
		})
	})
	return unused, m.missing
}

func (m *mapper) readTarget(t *Target, fields []field) error {
	t.Namespace = cmp.Or(m.opts.Override.Namespace, t.Namespace)
	t.Corpus = cmp.Or(m.opts.Override.Corpus, t.Corpus)
	if name := m.opts.NamespaceFrom; name != "" {
		v := find(fields, name)
		if v.blank() || v.nested() {
			return fmt.Errorf("the field %q must hold the namespace, as text or a number; fill it in, or check --namespace-from", name)
		}
		t.Namespace = v.label()
	}
	return nil
}

var roundedNumber = regexp.MustCompile(`^\d[.,]\d+[eE]\+\d+$`)

func (m *mapper) readID(rec *search.Record, fields []field) error {
	v := find(fields, cmp.Or(m.opts.ID, "id"))
	rec.ID = v.label()
	switch {
	case v.nested():
		return errors.New("the ID is an array or an object; name a field that holds text or a number with --id")
	case rec.ID == "" && m.opts.ID != "":
		return fmt.Errorf("the field %q holds no ID; fill it in, or check --id", m.opts.ID)
	case v.kind != quoted && roundedNumber.MatchString(rec.ID):
		return errors.New("the ID is a number that a spreadsheet has rounded, like 1.23E+17; save the column as text")
	}
	return nil
}

func (m *mapper) readText(rec *search.Record, fields []field) error {
	var parts []string
	found := rec.Vector != nil
	for _, name := range m.opts.textFields() {
		v := find(fields, name)
		found = found || v.kind != absent
		values := []value{v}
		if v.kind == array {
			values, _ = v.list()
		}
		for _, v := range values {
			if v.nested() || len(values) == maxFields {
				return fmt.Errorf("the field %q is not text or a list of texts; name a field within it, as in --text %s.body", name, name)
			}
			if v.text != "" {
				parts = append(parts, v.text)
			}
		}
	}
	if !found && slices.ContainsFunc(fields, holdsObjects) {
		return fmt.Errorf("there is no field named %q; name the field to search with --text, or if the records are a list within this object, "+
			"pipe them in, as with jq -c '.messages[]'", m.opts.textFields()[0])
	} else if !found {
		return fmt.Errorf("there is no field named %q; name the field to search with --text", m.opts.textFields()[0])
	}
	rec.Text = strings.Join(parts, "\n")
	return nil
}

func holdsObjects(f field) bool {
	return f.kind == array && strings.HasPrefix(strings.TrimSpace(f.text[1:]), "{")
}

func (m *mapper) readTime(rec *search.Record, fields []field) (err error) {
	name := cmp.Or(m.opts.Time, "time")
	// Database dumps write a missing time in these two ways.
	if v := find(fields, name); !v.blank() && v.text != `\N` && v.text != "NULL" {
		if rec.Time, err = ParseTime(v.text, m.opts.Dates); err != nil {
			return fmt.Errorf("the field %q %w", name, err)
		}
	}
	return nil
}

func (m *mapper) readTags(it *item, fields []field, exported bool) error {
	rec, names := &it.record, m.opts.Tags
	if thread := m.opts.Threads[it.target.Corpus]; thread != "" && !exported {
		names = append(slices.Clip(names), thread)
	}
	for _, name := range names {
		v := find(fields, name)
		if v.blank() {
			continue
		}
		values, ok := tagValues(v)
		if !ok {
			return fmt.Errorf("the field %q holds an object, which cannot be a tag; name a field within it, as in --tag %s.name", name, name)
		}
		if len(values) > 0 {
			if rec.Tags == nil {
				rec.Tags = make(search.Tags, len(m.opts.Tags))
			}
			rec.Tags[name] = values
		}
	}
	return nil
}

// tagValues reads a scalar, or an array of them.
func tagValues(v value) ([]string, bool) {
	list, ok := v.list()
	if !ok {
		list = []value{v}
	}
	values := make([]string, 0, len(list))
	for _, v := range list {
		if v.nested() {
			return nil, false
		}
		if v.kind != null {
			values = append(values, v.label())
		}
	}
	return values, true
}

// readTagsObject takes a field named tags, if it is an object of names and their values.
func readTagsObject(rec *search.Record, fields []field) bool {
	v := find(fields, "tags")
	if v.kind != object {
		return false
	}
	tags := search.Tags{}
	for _, f := range members(v.text) {
		values, ok := tagValues(f.value)
		if !ok {
			return false
		}
		tags[f.name] = values
	}
	if len(tags) > 0 {
		rec.Tags = tags
	}
	return true
}

func (m *mapper) readVector(rec *search.Record, fields []field) (err error) {
	if m.opts.Vector == "" {
		return nil
	}
	if v := find(fields, m.opts.Vector); !v.blank() {
		rec.Vector, err = parseVector(v)
		rec.Model = m.opts.Model
	}
	return err
}
