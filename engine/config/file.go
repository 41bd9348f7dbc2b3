package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sealdex/sealdex/engine/schema"
	"github.com/sealdex/sealdex/internal/base"
)

// file is the layout of sealdex.toml.
type file struct {
	Instance string   `toml:"instance"`
	Custody  []string `toml:"custody"`
	Release  int64    `toml:"release"`

	Store struct {
		Dir             string `toml:"dir"`
		Postgres        string `toml:"postgres"`
		Schema          string `toml:"schema"`
		BackupRetention string `toml:"backup_retention"`
	} `toml:"store"`

	Audit struct {
		Retention string `toml:"retention"`
	} `toml:"audit"`

	Cache struct {
		Dir  string `toml:"dir"`
		Size string `toml:"size"`
	} `toml:"cache"`

	Keys struct {
		MaxSeals int64  `toml:"max_seals"`
		MaxAge   string `toml:"max_age"`
		Recheck  string `toml:"recheck"`
	} `toml:"keys"`

	Indexes struct {
		Memory       string `toml:"memory"`
		FlushRecords int    `toml:"flush_records"`
		FlushAfter   string `toml:"flush_after"`
		EvictAfter   string `toml:"evict_after"`
		EraseAfter   string `toml:"erase_after"`
		SweepEvery   string `toml:"sweep_every"`
	} `toml:"indexes"`

	Tenants struct {
		Enabled         bool              `toml:"enabled"`
		Separator       string            `toml:"separator"`
		Postgres        string            `toml:"postgres"`
		Dir             string            `toml:"dir"`
		BackupRetention string            `toml:"backup_retention"`
		Custody         map[string]string `toml:"custody"`
	} `toml:"tenants"`

	schema.Schema
	// Sections is read in place of Schema.Corpora, and then fills it.
	Sections map[string]corpus `toml:"corpus"`
}

const maxFile = 1 << 20

func read(path string) (*file, error) {
	in, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, base.Errorf(base.ErrNotInitialised, "%s does not exist; run `sealdex init`, or give the path of an instance's configuration", path)
	} else if err != nil {
		return nil, base.Errorf(base.ErrInvalid, "%w; check the file's owner and mode", err)
	}
	defer in.Close()
	document, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if err != nil {
		return nil, base.Errorf(base.ErrInvalid, "%w; give the path of the configuration file itself", err)
	}
	if len(document) > maxFile {
		return nil, base.Errorf(base.ErrInvalid, "%s is larger than 1 MiB; check that it is the configuration file", path)
	}
	var f file
	if err := toml.NewDecoder(bytes.NewReader(document)).DisallowUnknownFields().Decode(&f); err != nil {
		return nil, base.Errorf(base.ErrInvalid, "%s", explain(path, document, err))
	}
	if err := f.fillCorpora(); err != nil {
		return nil, base.Errorf(base.ErrInvalid, "%s: %s", path, err)
	}
	return &f, nil
}

// explain gives the line of each fault, and none of the line's text: it may hold a password.
func explain(path string, document []byte, err error) string {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var problems []string
		for _, unknown := range strict.Errors {
			line, _ := unknown.Position()
			problems = append(problems, fmt.Sprintf("%s, line %d: %q is not a setting; check its spelling and its [section], or remove it",
				path, line, strings.Join(unknown.Key(), ".")))
		}
		return strings.Join(problems, "\n")
	}
	fault, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return path + " is not TOML; compare it with the file that `sealdex init` writes"
	}
	line, column := fault.Position()
	message := strings.TrimPrefix(fault.Error(), "toml: ")
	if m := wrongType.FindStringSubmatch(message); m != nil && len(fault.Key()) > 0 {
		return fmt.Sprintf("%s, line %d: %q has a value of the wrong type; give it %s",
			path, line, strings.Join(fault.Key(), "."), cmp.Or(spellings[m[1]], "a table of settings"))
	}
	if repeated.MatchString(message) {
		return fmt.Sprintf("%s, line %d: %s; TOML defines each table and key once, and a line such as a.b = 1 defines [a], "+
			"so merge this with the earlier one, or remove either", path, line, message)
	}
	if slip := pastingSlip(document, line, column); slip != "" {
		return fmt.Sprintf("%s, line %d, column %d: %s", path, line, column, slip)
	}
	return fmt.Sprintf("%s, line %d, column %d: %s; correct the TOML, where text goes in quotes and a path with backslashes in 'single quotes'",
		path, line, column, quotedInput.ReplaceAllString(message, ""))
}

// pastingSlip names the character at a fault, if it is one that editors and web pages bring in and
// that looks like another, or like nothing.
func pastingSlip(document []byte, line, column int) string {
	lines := bytes.Split(document, []byte("\n"))
	if line < 1 || line > len(lines) || column < 1 || column > len(lines[line-1]) {
		return ""
	}
	switch r, _ := utf8.DecodeRune(lines[line-1][column-1:]); r {
	case '\r':
		return "the lines end in a carriage return alone; save the file with LF or CRLF"
	case '`':
		return "this is a backtick, as of a Markdown fence; remove the fence, and put text in straight quotes"
	case '“', '”', '„', '‘', '’':
		return "this is a curly quotation mark; type a straight one"
	case '\u00A0', '\u202F', '\u200B', '\u3000':
		return "this is a no-break or other unusual space, as a web page leaves; type a plain one"
	}
	return ""
}

var (
	wrongType   = regexp.MustCompile(`^cannot (?:decode|store) .* (\S+)$`)
	repeated    = regexp.MustCompile(`^(?:table|key) .* (?:already exists|is already defined)`)
	quotedInput = regexp.MustCompile(`(?s)(:| but got)? (U\+|strconv).*`)

	spellings = map[string]string{
		"string":   `text in quotes`,
		"[]string": `a list, such as ["a"]`,
		"int":      "a whole number",
		"int64":    "a whole number",
		"bool":     "true or false",
	}
)
