package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/internal/base/vfs"
)

var (
	notInFileName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	secretFile    = regexp.MustCompile(`(^|^layered:|\|)file:([^|]+)`)
	password      = regexp.MustCompile(`://[^/:@]*:[^$@][^@]*@|password *= *[^$ ]`)
)

func hasPassword(url string) bool { return password.MatchString(url) }

// writeKEK makes a KEK in a file of its own, and returns its path.
func writeKEK(instance, dataDir string) (string, error) {
	home, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder to keep a KEK in (%w); add --custody", err)
	}
	folder := filepath.Join(home, "sealdex")
	if dataDir, err = filepath.Abs(dataDir); err != nil {
		return "", err
	}
	if within, err := filepath.Rel(dataDir, folder); err == nil && filepath.IsLocal(within) {
		return "", usagef("the KEK would be kept in %s, with the data; choose another --dir, or add --custody", folder)
	}
	// The random part keeps apart the keys of instances that share an ID.
	path := filepath.Join(folder, fmt.Sprintf("%.40s-%s.kek", notInFileName.ReplaceAllString(instance, "_"), strings.ToLower(rand.Text()[:8])))
	err = os.MkdirAll(folder, 0o700)
	if err == nil {
		err = createFile(path, 0o600, writeString(env.Generate()+"\n"))
	}
	if err != nil {
		return "", fmt.Errorf("the KEK could not be saved (%w); make that folder writable, or add --custody", err)
	}
	return path, nil
}

func (in *initialiser) writeConfig() error {
	var file struct {
		Instance string   `toml:"instance" comment:"Bound into everything that is sealed, so it can never change."`
		Custody  []string `toml:"custody" comment:"Where the key-encryption key (KEK) is kept. Without it, nothing can be read."`
		Store    struct {
			Dir      string `toml:"dir,omitempty"`
			Postgres string `toml:"postgres,omitempty"`
		} `toml:"store"`
	}
	file.Instance, file.Store.Postgres = in.instance, in.postgres
	file.Custody = []string{secretFile.ReplaceAllStringFunc(in.custody, func(url string) string {
		before, path, _ := strings.Cut(url, "file:")
		return before + "file:" + in.fromConfig(strings.TrimPrefix(path, "//"))
	})}
	if in.dir != "" {
		file.Store.Dir = in.fromConfig(in.dir)
	} else if in.postgres == "" {
		file.Store.Dir = defaultDir
	}
	document, err := toml.Marshal(file)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o644)
	if hasPassword(in.postgres) {
		mode = 0o600
	}
	if err := createFile(in.configPath, mode, writeString(string(document))); err != nil {
		return fmt.Errorf("%w; run init in a folder that you can write to, or check --config", err)
	}
	return nil
}

// fromConfig restates a path from the command line, since those in the file start from its folder.
func (in *initialiser) fromConfig(path string) string {
	if filepath.Dir(in.configPath) == "." || strings.HasPrefix(path, "${") {
		return path
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func writeString(s string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	}
}

// createFile durably writes a file that does not exist yet, and removes it if that fails.
func createFile(path string, mode fs.FileMode, write func(io.Writer) error) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if err := errors.Join(write(f), f.Sync(), f.Close(), vfs.SyncParent(path)); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
