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

// A corpusFlag names a tag, and is saved as the setting of the same name in the corpus's declaration.
type corpusFlag struct {
	name, tag string
	says      string // how a message puts it, between the corpus and the tag
	setting   func(*schema.Corpus) *string
}

func (job *importJob) corpusFlags() []corpusFlag {
	all := []corpusFlag{
		{"thread", job.thread, "is threaded by", func(c *schema.Corpus) *string { return &c.Thread }},
		{"author", job.author, "has its author in", func(c *schema.Corpus) *string { return &c.Author }},
	}
	return slices.DeleteFunc(all, func(f corpusFlag) bool { return f.tag == "" })
}

// corpusEdit is the configuration file as it should become, and the flags that have changed it.
type corpusEdit struct {
	document string
	flags    []corpusFlag
}

// planCorpus applies --thread and --author to cfg. It returns nil if the file needs no change.
func (job *importJob) planCorpus(cfg *engine.Config) (*corpusEdit, error) {
	declared := cfg.Schema.Corpora[job.corpus]
	var edit corpusEdit
	for _, f := range job.corpusFlags() {
		switch current := *f.setting(&declared); current {
		case f.tag:
		case "":
			edit.flags = append(edit.flags, f)
		default:
			return nil, usagef("corpus %q %s %q; use that field, choose another corpus with -c, or change %s in %s",
				job.corpus, f.says, current, f.name, job.configPath)
		}
	}
	if edit.flags == nil {
		return nil, nil
	}
	document, err := os.ReadFile(job.configPath)
	if err != nil {
		return nil, err
	}
	edit.document = string(document)
	for _, f := range edit.flags {
		edit.document = f.setIn(edit.document, job.corpus)
		if edit.document == "" {
			return nil, job.saveByHand(f, errors.New("its layout leaves no place for the setting"))
		}
	}
	job.applyCorpus(cfg)
	return &edit, nil
}

func (job *importJob) applyCorpus(cfg *engine.Config) {
	if cfg.Schema.Corpora == nil {
		cfg.Schema.Corpora = map[string]schema.Corpus{}
	}
	corpus := cfg.Schema.Corpora[job.corpus]
	for _, f := range job.corpusFlags() {
		*f.setting(&corpus) = f.tag
	}
	cfg.Schema.Corpora[job.corpus] = corpus
}

func (job *importJob) saveByHand(f corpusFlag, cause error) error {
	return fmt.Errorf("--%s cannot be saved in %s (%w); add %[1]s = %[4]q to [corpus.%[5]s] there", f.name, job.configPath, cause, f.tag, job.corpus)
}

// setIn returns the document with the setting added and every line kept, comments included, or ""
// if it finds no way. It tries a new table at the end, then a key under each header, and lets the
// parser judge.
func (f corpusFlag) setIn(document, corpus string) string {
	lineEnd := "\n"
	if strings.Contains(document, "\r\n") {
		lineEnd = "\r\n"
	}
	table, err := toml.Marshal(map[string]map[string]map[string]string{"corpus": {corpus: {f.name: f.tag}}})
	if err != nil {
		return ""
	}
	parts := strings.Split(strings.TrimSpace(string(table)), "\n")
	header, setting := parts[len(parts)-2]+lineEnd, parts[len(parts)-1]+lineEnd

	lines := strings.SplitAfter(strings.TrimRight(document, "\r\n")+lineEnd, "\n")
	if edited := strings.Join(lines, "") + lineEnd + header + setting; f.isSetIn(edited, corpus) {
		return edited
	}
	for i, line := range lines {
		if !strings.HasPrefix(strings.TrimSpace(line), "[") {
			continue
		}
		if edited := strings.Join(slices.Insert(slices.Clone(lines), i+1, setting), ""); f.isSetIn(edited, corpus) {
			return edited
		}
	}
	return ""
}

func (f corpusFlag) isSetIn(document, corpus string) bool {
	var declared schema.Schema
	if toml.Unmarshal([]byte(strings.TrimPrefix(document, "\uFEFF")), &declared) != nil {
		return false
	}
	return *f.setting(new(declared.Corpora[corpus])) == f.tag
}

func (job *importJob) saveCorpus(edit *corpusEdit) error {
	var faults []error
	err := replaceFile(job.configPath, []byte(edit.document))
	for _, f := range edit.flags {
		if err != nil {
			faults = append(faults, job.saveByHand(f, err))
		} else {
			job.notef("  Saved in %s that this corpus %s %q.\n", oneLine(job.configPath), f.says, f.tag)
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
