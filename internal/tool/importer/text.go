package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/engine/search"
)

func (m *mapper) readText(it *item, fields []field) error {
	var texts []string
	for _, name := range m.opts.textFields() {
		text, err := it.textOf(fields, name)
		if err != nil {
			return err
		}
		texts = append(texts, text)
	}
	it.record.Text = joinLines(texts)
	for _, name := range m.opts.Fields {
		text, err := it.textOf(fields, name)
		if err != nil {
			return err
		}
		if text != "" {
			it.record.Fields = append(it.record.Fields, search.Field{Name: name, Text: text})
		}
	}
	return nil
}

func joinLines(texts []string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}

func (it *item) textOf(fields []field, name string) (string, error) {
	v := find(fields, name)
	if v.kind == object {
		inner := members(v.text)
		within := "body"
		if _, found := findText(inner, 0); found != "" {
			within = found
		}
		return "", fmt.Errorf("the field %q is not text or a list of texts; name a field within it, as in --text %s.%s%s", name, name, within, fieldList(namesOf(inner)))
	}
	text, ok := it.joinParts(v, 0)
	if !ok {
		return "", fmt.Errorf("the field %q is not text or a list of texts; shape it with --jq", name)
	}
	return text, nil
}

// joinParts returns the text of a scalar, or of a list of parts. A part is a scalar, or an object
// with a text or a content. Lists are of two sorts:
//
//	["one", "two"], [{"type": "text", "text": "one"}, ...]    paragraphs, as a model's API has them
//	["water them ", {"type": "bold", "text": "tonight"}]      runs of one paragraph, as Telegram has them
func (it *item) joinParts(v value, depth int) (string, bool) {
	if v.kind != array {
		return v.text, true
	}
	const deepest = 2 // a tool's result is a part that has parts
	parts, _ := v.list()
	if len(parts) == maxFields || depth > deepest {
		return "", false
	}
	texts := make([]string, len(parts))
	var scalars, objects, styled bool
	for i, part := range parts {
		switch part.kind {
		case array:
			return "", false
		case object:
			inner := members(part.text)
			style := find(inner, "type")
			part = find(inner, "text")
			styled = styled || part.kind != absent && !style.blank() && !strings.HasSuffix(style.text, "text")
			if part.kind == absent {
				part = find(inner, "content")
			}
			if part.kind == absent && style.blank() {
				return "", false // no sort of part, but something else that would be lost
			}
			if part.kind == absent || part.kind == object {
				it.parts++
				continue
			}
			objects = true
		default:
			scalars = true
		}
		text, ok := it.joinParts(part, depth+1)
		if !ok {
			return "", false
		}
		texts[i] = text
	}
	if styled || scalars && objects {
		return strings.Join(texts, ""), true
	}
	return joinLines(texts), true
}
