package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// namesShown bounds a list of fields in a message.
const namesShown = 24

// A message may list a file's field names, but no content. An object that is keyed by e-mail
// addresses, or the first row of a table with no header, has content where its names should be.
var (
	likeName = regexp.MustCompile(`^[\pL_$@#][\pL\pN_.#-]{0,39}( [\pL\pN_.#()-]{1,20}){0,2}$`)
	// plainName needs no quoting, in jq or in a shell.
	plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

// fieldList ends an error's sentence with the fields that exist.
func fieldList(names []string) string {
	var shown []string
	for _, name := range names {
		if name = strings.TrimSpace(name); likeName.MatchString(name) && len(shown) < namesShown {
			shown = append(shown, name)
		}
	}
	if len(shown) == 0 {
		return ""
	}
	return ". The fields are " + strings.Join(shown, ", ")
}

func namesOf(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

// textNames are what exports call a message's text, the likeliest first.
var textNames = []string{"text", "content", "body", "message", "msg", "comment", "description"}

// suggestText returns the flags that would reach the text of a row, or advice to find them.
func suggestText(fields []field, opts Options) string {
	list, name := findText(fields, 3)
	var flags []string
	if list != "" {
		flags = append(flags, "--jq '"+strings.TrimPrefix(opts.JQ+" | ", " | ")+list+"'")
	}
	if name != "" && (name != "text" || len(opts.Text) > 0) {
		flags = append(flags, "--text "+name)
	}
	if flags == nil {
		return "name the field to search with --text"
	}
	return "try " + strings.Join(flags, " ")
}

// findText looks for a field that is named like a text. If that is within a list of objects, it
// also returns the list's path for jq.
func findText(fields []field, depth int) (list, name string) {
	for _, name := range textNames {
		if v := find(fields, name); v.kind != absent && v.kind != object {
			return "", name
		}
	}
	for _, f := range fields {
		if depth == 0 || !f.nested() || !plainName.MatchString(f.name) {
			continue
		}
		if f.kind == object {
			if list, name := findText(members(f.text), depth-1); list != "" {
				return "." + f.name + list, name
			} else if name != "" {
				return "", f.name + "." + name
			}
			continue
		}
		const sampled = 20
		values := firstElements(f.text, sampled)
		for _, v := range slices.DeleteFunc(values, func(v value) bool { return v.kind != object }) {
			if list, name := findText(members(v.text), depth-1); name != "" {
				return "." + f.name + "[]" + list, name
			}
		}
	}
	return "", ""
}

func noText(fields []field, opts Options) error {
	return fmt.Errorf("there is no field named %q; %s%s", opts.searched()[0], suggestText(fields, opts), fieldList(namesOf(fields)))
}
