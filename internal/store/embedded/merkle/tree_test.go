package merkle

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/store/embedded/boltfile"
	"github.com/sealdex/sealdex/internal/test/expect"
)

type place struct {
	bucket boltfile.Bucket
	number uint64
}

type memory map[place][]byte

func (m memory) Put(bucket boltfile.Bucket, number uint64, data []byte) {
	m[place{bucket, number}] = data
}

func (m memory) Read(b []byte, bucket boltfile.Bucket, number uint64) []byte {
	return append(b, m[place{bucket, number}]...)
}

func (m memory) save(t Tree) Root {
	for _, o := range t.Garbage() {
		if delete(m, place{o.Bucket, o.Number}); o.Bucket == boltfile.Nodes {
			delete(m, place{boltfile.Spares, o.Number})
		}
	}
	return t.Save(m)
}

var ok = expect.NoError

// agree compares a range of the tree with the model, by scanning and by finding.
func agree(t *testing.T, r *Reader, tree Tree, model map[string]string, start, end string) {
	t.Helper()
	want := slices.DeleteFunc(slices.Sorted(maps.Keys(model)), func(key string) bool { return key < start || key >= end })
	var got []string
	ok(t, r.Ascend(&tree, start, end, func(e Entry) bool { got = append(got, e.Key); return true }))
	if !slices.Equal(got, want) {
		t.Fatalf("the tree has %d keys in a range, and the model %d", len(got), len(want))
	}
	for _, key := range append(want, start) {
		e, found, err := r.Find(&tree, key)
		ok(t, err)
		value, err := r.Value(e)
		ok(t, err)
		if held, has := model[key]; found != has || string(value) != held {
			t.Fatalf("%q is %q, want %q", key, value, held)
		}
	}
}

func TestTreeAgreesWithAMap(t *testing.T) {
	for seed := range uint64(3) {
		random, disk := rand.New(rand.NewPCG(seed, 0)), memory{}
		r, tree, model := &Reader{Source: disk}, Tree{}, map[string]string{}
		// Long keys make a deep tree of few entries.
		keyOf := func(n int) string { return fmt.Sprintf("%04d", n) + strings.Repeat("k", n*int(seed)*37%600) }
		for round := range 60 {
			before, was, ed := tree, maps.Clone(model), r.Edit(tree)
			n, step, deletes := random.IntN(1000), []int{1, 999, 387}[random.IntN(3)], []int{0, 3, 10}[round/5%3]
			for range random.IntN(500) {
				n = (n + step) % 1000
				key, value := keyOf(n), strings.Repeat(fmt.Sprint(round), random.IntN(20))
				_, want := model[key]
				var existed bool
				var err error
				if random.IntN(10) < deletes {
					existed, err = ed.Delete(key)
					delete(model, key)
				} else {
					existed, err = ed.Put(key, []byte(value), random.IntN(2) == 0)
					model[key] = value
				}
				if err != nil || existed != want {
					t.Fatalf("seed %d: existed is %v, want %v; %v", seed, existed, want, err)
				}
			}
			agree(t, r, before, was, "", "~")
			switch random.IntN(4) {
			case 0: // abandoned
				model = was
			case 1:
				root := disk.save(ed.Tree)
				tree = At(root)
				objects := 0
				ok(t, r.Objects(root, func(o Object) error {
					if objects++; o.Bucket == boltfile.Nodes {
						objects++
					}
					return nil
				}))
				if objects != len(disk) {
					t.Fatalf("seed %d: %d objects are stored and %d are live", seed, len(disk), objects)
				}
			default:
				tree = ed.Tree
			}
			agree(t, r, tree, model, keyOf(random.IntN(500)), keyOf(500+random.IntN(500)))
		}
	}
}

func TestOneCopyOfANodeIsEnough(t *testing.T) {
	disk, model := memory{}, map[string]string{}
	ed := (&Reader{}).Edit(Tree{})
	for n := range 500 {
		key := fmt.Sprint(n)
		model[key] = key
		_, err := ed.Put(key, []byte(key), true)
		ok(t, err)
	}
	root := disk.save(ed.Tree)
	tree := At(root)
	for number := uint64(1); number <= root.LastNode; number++ {
		damaged := maps.Clone(disk)
		damaged[place{boltfile.Nodes, number}] = disk[place{boltfile.Nodes, number%root.LastNode + 1}]
		agree(t, &Reader{Source: damaged}, tree, model, "", "~")

		delete(damaged, place{boltfile.Spares, number})
		if err := (&Reader{Source: damaged}).Ascend(&tree, "", "~", func(Entry) bool { return true }); !errors.Is(err, base.ErrCorrupt) {
			t.Fatalf("a scan without node %d gave %v", number, err)
		}
	}
}
