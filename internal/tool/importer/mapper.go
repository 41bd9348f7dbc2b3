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
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/records"
)

// mapper makes records of rows.
type mapper struct {
	opts      Options
	ids       *idMaker
	timeField string          // empty until an option or a row has settled it
	missing   []string        // named fields that no row has had yet
	seen      map[string]bool // the first few names of fields

	hadText, hadTime bool
	// The complaints about the first row, should no later one have a text or the time that was named.
	noText, noTime *LineError
}

func (m *mapper) item(ctx context.Context, r row) (*item, error) {
	it := &item{place: r.place, size: r.size, target: m.opts.Target}
	if err := m.fill(it, r.fields); err != nil {
		return nil, r.fault("%s", base.Problem(err))
	}
	if !it.record.Time.IsZero() {
		it.record.Time = it.record.Time.Add(r.later)
	}
	it.madeID = it.record.ID == ""
	if it.madeID {
		var err error
		if it.record.ID, it.formerID, err = m.ids.next(ctx, it.target, r.fields); err != nil {
			return nil, err
		}
	}
	// Refuse here, where the line is known, what the engine would refuse in a batch.
	if err := cmp.Or(limit.CheckName("namespace", it.target.Namespace), limit.CheckName("corpus", it.target.Corpus), records.Check(&it.record)); err != nil {
		return nil, r.fault("%s", base.Problem(err))
	}
	m.noteLacking(it, r)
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
		m.readID(rec, fields, exported),
		m.readVector(rec, fields),
		m.readText(it, fields),
		m.readTime(rec, fields),
		m.readTags(it, fields, exported),
	)
}

func (m *mapper) noteLacking(it *item, r row) {
	has := func(name string) bool { return find(r.fields, name).kind != absent }
	m.hadText = m.hadText || it.record.Vector != nil || slices.ContainsFunc(m.opts.searched(), has)
	m.hadTime = m.hadTime || m.opts.Time == "" || has(m.opts.Time)
	if !m.hadText && m.noText == nil {
		m.noText = r.fault("%v", noText(r.fields, m.opts))
	}
	if !m.hadTime && m.noTime == nil {
		m.noTime = r.fault("there is no field named %q; check --time%s", m.opts.Time, fieldList(namesOf(r.fields)))
	}
}

// lacking returns what is wrong with the rows so far if no later one mends it, or nil.
func (m *mapper) lacking() *LineError {
	switch {
	case !m.hadText:
		return m.noText
	case !m.hadTime:
		return m.noTime
	}
	return nil
}

func (m *mapper) remember(fields []field, tookTags bool) {
	for _, f := range fields {
		if len(m.seen) < namesShown && isNamed(f.name) && (!tookTags || !sameName(f.name, "tags")) {
			m.seen[strings.TrimSpace(f.name)] = true
		}
	}
}

func (m *mapper) unusedAndMissing() (unused, missing []string) {
	read := append(m.opts.read(), m.timeField)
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
			return fmt.Errorf("the field %q must hold the namespace, as text or a number; fill it in, or check --namespace-from%s", name, fieldList(namesOf(fields)))
		}
		t.Namespace = v.label()
	}
	return nil
}

var roundedNumber = regexp.MustCompile(`^\d[.,]\d+[eE]\+\d+$`)

func (m *mapper) readID(rec *search.Record, fields []field, exported bool) error {
	if m.opts.NoID {
		return nil
	}
	v := find(fields, cmp.Or(m.opts.ID, "id"))
	rec.ID = v.label()
	switch {
	case v.nested():
		return errors.New("the ID is an array or an object; name a field that holds text or a number with --id, or add --no-id")
	case rec.ID == "" && m.opts.ID != "":
		return fmt.Errorf("the field %q holds no ID; fill it in, or check --id%s", m.opts.ID, fieldList(namesOf(fields)))
	case v.kind != quoted && roundedNumber.MatchString(rec.ID):
		return errors.New("the ID is a number that a spreadsheet has rounded, like 1.23E+17; add --no-id to ignore it, or save the column as text")
	case rec.ID != "" && m.opts.ID == "" && !exported && limit.CheckID(rec.ID) == nil && looksLikeContent(rec.ID):
		return errors.New(`the field "id" looks like content, such as an address or a name, and IDs are stored in the clear; ` +
			`add --no-id --tag id to seal it, or --id id to store it so`)
	}
	return nil
}

// timeNames are what exports call the time of a message, the most exact first. They are in lower
// case, and without spaces, hyphens and underscores.
var (
	timeNames = []string{
		"time", "dateunixtime", "timestamp", "timestampms", "ts", "datetime",
		"createdat", "createat", "createtime", "createdutc", "created", "sentat", "date",
	}
	nameSeparators = strings.NewReplacer(" ", "", "-", "", "_", "")
)

func (m *mapper) readTime(rec *search.Record, fields []field) (err error) {
	if m.opts.NoTime {
		return nil
	}
	if m.timeField == "" {
		m.timeField = findTime(fields)
	}
	// Database dumps write a missing time in these two ways.
	if v := find(fields, cmp.Or(m.timeField, "time")); !v.blank() && v.text != copyNull && v.text != "NULL" {
		if rec.Time, err = ParseTime(v.text, m.opts.Dates); err != nil {
			return fmt.Errorf("the field %q %w", m.timeField, err)
		}
	}
	return nil
}

// findTime returns the field named time, or else one with a name like it that holds a time, or "".
func findTime(fields []field) (name string) {
	if find(fields, "time").kind != absent {
		return "time"
	}
	best := len(timeNames)
	for _, f := range fields {
		rank := slices.Index(timeNames, nameSeparators.Replace(strings.ToLower(f.name)))
		if rank < 0 || rank >= best {
			continue
		}
		if _, err := ParseTime(f.text, ""); !errors.Is(err, errNotTime) {
			best, name = rank, strings.TrimSpace(f.name)
		}
	}
	return name
}

func (m *mapper) readTags(it *item, fields []field, exported bool) error {
	rec, names := &it.record, m.opts.Tags
	if !exported {
		names = append(slices.Clip(names), m.opts.CorpusTags[it.target.Corpus]...)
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
