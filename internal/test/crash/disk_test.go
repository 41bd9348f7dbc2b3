package crash

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/sealdex/sealdex/internal/base/vfs"
)

const (
	dataName, logName = "sealdex.db", "sealdex.wal"
	reserveName       = "sealdex.reserve"

	sector    = 512
	metaPages = 2 * 4096
)

// image is the files of a directory by name.
type image map[string][]byte

func capture(dir string) image {
	files := image{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Name() == reserveName {
			continue // only its size matters, and a folder without it makes it again
		}
		if data, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil { // it may have just been removed
			files[entry.Name()] = data
		}
	}
	return files
}

// writeTo replaces what dir holds.
func (files image) writeTo(t *testing.T, dir string) string {
	ok(t, os.RemoveAll(dir))
	ok(t, os.Mkdir(dir, 0o700))
	for name, data := range files {
		ok(t, os.WriteFile(filepath.Join(dir, name), data, vfs.Mode))
	}
	return dir
}

// A disk follows the calls in a directory, and knows what a power cut could leave there: of each
// sector and each file's size, any version since its last sync; of a rename, either side until the
// directory is synced.
type disk struct {
	mu       sync.Mutex
	dir      string
	random   *rand.Rand
	versions map[string][][]byte // the first is durable
	replaced [][]byte            // the versions of the data file that a rename has hidden
	renaming bool
	lying    bool // it ignores syncs
}

// watch calls at before each change, with a function that cuts the power then.
func watch(dir string, seed uint64, lying bool, at func(cut func() image)) (stop func()) {
	d := &disk{dir: dir, random: rand.New(rand.NewPCG(seed, 1)), versions: map[string][][]byte{}, lying: lying}
	d.observe()
	return vfs.Intercept(dir, func(c vfs.Call) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.observe()
		name := filepath.Base(c.Path)
		committed := c.Op == vfs.Committed && name == dataName
		at(func() image { return d.cut(committed) })
		switch versions := d.versions[name]; {
		case d.lying:
		case c.Op == vfs.Sync || committed:
			d.versions[name] = versions[len(versions)-1:]
		case c.Op == vfs.Rename:
			d.renaming = true
		case c.Op == vfs.SyncDir:
			d.replaced = nil
		}
		return nil
	})
}

func (d *disk) observe() {
	files := capture(d.dir)
	for name, versions := range d.versions {
		if _, there := files[name]; !there {
			if delete(d.versions, name); d.renaming {
				d.replaced, d.versions[dataName], d.renaming = d.versions[dataName], versions, false
			}
		}
	}
	for name, data := range files {
		if versions := d.versions[name]; len(versions) == 0 || !bytes.Equal(versions[len(versions)-1], data) {
			d.versions[name] = append(versions, data)
		}
	}
}

// cut takes a commit of bbolt's that has just ended to be still under way.
func (d *disk) cut(committing bool) image {
	files := image{}
	for _, name := range slices.Sorted(maps.Keys(d.versions)) {
		files[name] = d.mix(d.versions[name])
	}
	if versions := d.versions[dataName]; committing {
		// It syncs its pages, and then writes the meta page that points to them.
		if d.random.IntN(2) == 0 {
			files[dataName] = append(files[dataName][:metaPages], versions[len(versions)-1][metaPages:]...)
		} else {
			copy(files[dataName], versions[0][:metaPages])
		}
	}
	if d.replaced != nil && d.random.IntN(2) == 0 {
		files[dataName] = d.mix(d.replaced)
	}
	return files
}

// mix keeps none of the unsynced writes, all of them, or a part of each.
func (d *disk) mix(versions [][]byte) []byte {
	switch d.random.IntN(4) {
	case 0:
		return bytes.Clone(versions[0])
	case 1:
		return bytes.Clone(versions[len(versions)-1])
	}
	pick := func() []byte { return versions[d.random.IntN(len(versions))] }
	mixed := make([]byte, len(pick()))
	for at := 0; at < len(mixed); at += sector {
		from := pick()
		if at >= len(from) {
			from = versions[0]
		}
		copy(mixed[at:min(at+sector, len(mixed))], from[min(at, len(from)):])
	}
	return mixed
}
