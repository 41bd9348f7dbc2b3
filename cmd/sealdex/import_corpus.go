package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sealdex/sealdex/engine"
	"github.com/sealdex/sealdex/engine/schema"
)

// A corpusSetting is what one of import's flags adds to the corpus's declaration.
type corpusSetting struct {
	flag  string
	says  string   // how a message puts it, after "this corpus"
	table []string // the path of its TOML table
	line  string   // its key and value, as TOML
	isSet func(schema.Corpus) bool
}

// declare applies --thread, --author and --field to the corpus, and returns the settings that are new.
func (job *importJob) declare(in *schema.Schema) (added []corpusSetting, err error) {
	corpus := in.Corpora[job.corpus]
	for _, f := range []struct {
		flag, tag, says string
		setting         func(*schema.Corpus) *string
	}{
		{"thread", job.thread, "is threaded by", func(c *schema.Corpus) *string { return &c.Thread }},
		{"author", job.author, "has its author in", func(c *schema.Corpus) *string { return &c.Author }},
	} {
		current := f.setting(&corpus)
		if f.tag == "" || f.tag == *current {
			continue
		}
		if *current != "" {
			return nil, usagef("corpus %q %s %q; use that field, choose another corpus with -c, or change %s in %s",
				job.corpus, f.says, *current, f.flag, job.configPath)
		}
		*current = f.tag
		line, err := toml.Marshal(map[string]string{f.flag: f.tag})
		if err != nil {
			return nil, err
		}
		added = append(added, corpusSetting{f.flag, fmt.Sprintf("%s %q", f.says, f.tag), []string{"corpus", job.corpus},
			strings.TrimSpace(string(line)), func(c schema.Corpus) bool { return *f.setting(&c) == f.tag }})
	}
	for _, name := range job.options.Fields {
		declared := func(c schema.Corpus) bool { _, ok := c.Fields[name]; return ok }
		if declared(corpus) {
			continue
		}
		if corpus.Fields == nil {
			corpus.Fields = map[string]schema.Field{}
		}
		corpus.Fields[name] = schema.Field{Weight: 1}
		added = append(added, corpusSetting{"field", fmt.Sprintf("has the field %q", name), []string{"corpus", job.corpus, "field", name}, "weight = 1", declared})
	}
	if added != nil {
		if in.Corpora == nil {
			in.Corpora = map[string]schema.Corpus{}
		}
		in.Corpora[job.corpus] = corpus
	}
	return added, nil
}

// corpusEdit is the configuration file as it should become, and the settings that have changed it.
type corpusEdit struct {
	document string
	settings []corpusSetting
}

// planCorpus applies the flags to cfg. It returns nil if the file needs no change.
func (job *importJob) planCorpus(cfg *engine.Config) (*corpusEdit, error) {
	added, err := job.declare(&cfg.Schema)
	if added == nil {
		return nil, err
	}
	document, err := os.ReadFile(job.configPath)
	if err != nil {
		return nil, err
	}
	edit := corpusEdit{string(document), added}
	for _, s := range added {
		edit.document = s.setIn(edit.document, job.corpus)
		if edit.document == "" {
			return nil, job.saveByHand(s, errors.New("its layout leaves no place for the setting"))
		}
	}
	return &edit, nil
}

func (job *importJob) saveByHand(s corpusSetting, cause error) error {
	return fmt.Errorf("--%s cannot be saved in %s (%w); add %s to %s there", s.flag, job.configPath, cause, s.line, s.header())
}

// header returns the line that opens the setting's table. The encoder decides which keys need quotes.
func (s corpusSetting) header() string {
	var keys []string
	for _, key := range s.table {
		line, _ := toml.Marshal(map[string]int{key: 0}) // any string can be a key
		keys = append(keys, strings.TrimSuffix(string(line), " = 0\n"))
	}
	return "[" + strings.Join(keys, ".") + "]"
}

// setIn returns the document with the setting added and every line kept, comments included, or ""
// if it finds no way. It tries a new table at the end, then a key under each header, and lets the
// parser judge.
func (s corpusSetting) setIn(document, corpus string) string {
	lineEnd := "\n"
	if strings.Contains(document, "\r\n") {
		lineEnd = "\r\n"
	}
	lines := strings.SplitAfter(strings.TrimRight(document, "\r\n")+lineEnd, "\n")
	if edited := strings.Join(lines, "") + lineEnd + s.header() + lineEnd + s.line + lineEnd; s.isSetIn(edited, corpus) {
		return edited
	}
	for i, line := range lines {
		if !strings.HasPrefix(strings.TrimSpace(line), "[") {
			continue
		}
		if edited := strings.Join(slices.Insert(slices.Clone(lines), i+1, s.line+lineEnd), ""); s.isSetIn(edited, corpus) {
			return edited
		}
	}
	return ""
}

func (s corpusSetting) isSetIn(document, corpus string) bool {
	var declared schema.Schema
	return toml.Unmarshal([]byte(strings.TrimPrefix(document, "\uFEFF")), &declared) == nil && s.isSet(declared.Corpora[corpus])
}

func (job *importJob) saveCorpus(edit *corpusEdit) error {
	var faults []error
	err := replaceFile(job.configPath, []byte(edit.document))
	for _, s := range edit.settings {
		if err != nil {
			faults = append(faults, job.saveByHand(s, err))
		} else {
			job.notef("  Saved in %s that this corpus %s.\n", oneLine(job.configPath), s.says)
		}
	}
	return errors.Join(faults...)
}

// replaceFile changes a file in one step, through any link, and keeps its mode.
func replaceFile(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	next := path + "." + rand.Text()
	if err := createFile(next, info.Mode().Perm(), writeString(string(content))); err != nil {
		return err
	}
	if err := os.Rename(next, path); err != nil {
		return errors.Join(err, os.Remove(next))
	}
	return nil
}
