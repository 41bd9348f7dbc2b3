package records

import (
	"slices"
	"unicode/utf8"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/base/nanos"
	"github.com/sealdex/sealdex/internal/search/vector"
)

// Check refuses a record that is past a limit or could not be given back as it came.
func Check(rec *search.Record) error {
	if err := limit.CheckID(rec.ID); err != nil {
		return err
	}
	if err := checkText("text", rec.Text, limit.Text); err != nil {
		return err
	}
	if err := checkFields(rec); err != nil {
		return err
	}
	if err := limit.CheckSize("data", len(rec.Data), limit.Data); err != nil {
		return err
	}
	if !rec.Time.IsZero() && !nanos.Fits(rec.Time) {
		return base.Errorf(base.ErrInvalid, "the time is not between the years 1678 and 2261; check its unit")
	}
	if err := checkTags(rec.Tags); err != nil {
		return err
	}
	if err := checkText("model name", rec.Model, limit.Name); err != nil || len(rec.Vector) == 0 {
		return err
	}
	return vector.Check(rec.Vector)
}

func checkFields(rec *search.Record) error {
	if len(rec.Fields) > limit.Fields {
		return base.Errorf(base.ErrInvalid, "a record may have %d fields; join some of them", limit.Fields)
	}
	size := 0
	for name, text := range rec.Texts() {
		size += len(text)
		if name != "" && !utf8.ValidString(text) {
			return base.Errorf(base.ErrInvalid, "the text of a field is not UTF-8; convert it, or put the bytes in Data")
		}
	}
	for i, field := range rec.Fields {
		if err := limit.CheckName("field name", field.Name); err != nil {
			return err
		}
		if slices.ContainsFunc(rec.Fields[:i], func(other search.Field) bool { return other.Name == field.Name }) {
			return base.Errorf(base.ErrInvalid, "two fields of a record have one name; join their texts, or rename one")
		}
	}
	return limit.CheckSize("text, with its fields,", size, limit.Text)
}

func checkTags(tags search.Tags) error {
	count := 0
	for name, values := range tags {
		count += max(1, len(values))
		if count > limit.TagValues {
			return base.Errorf(base.ErrInvalid, "a record may have %d tag values; tag it with a group instead", limit.TagValues)
		}
		if err := limit.CheckName("tag name", name); err != nil {
			return err
		}
		for _, value := range values {
			if err := checkText("tag value", value, limit.TagValue); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkText(what, text string, most int) error {
	if err := limit.CheckSize(what, len(text), most); err != nil {
		return err
	}
	if !utf8.ValidString(text) {
		return base.Errorf(base.ErrInvalid, "the %s is not UTF-8; convert it, or put the bytes in Data", what)
	}
	return nil
}

// Size is about how many bytes the record takes when stored.
func Size(rec *search.Record) int {
	size := len(rec.ID) + len(rec.Text) + len(rec.Data) + 4*len(rec.Vector) + len(rec.Model)
	for _, field := range rec.Fields {
		size += len(field.Name) + len(field.Text)
	}
	for name, values := range rec.Tags {
		size += len(name)
		for _, value := range values {
			size += len(value) + 1
		}
	}
	return size
}
