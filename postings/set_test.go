package postings_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"pgregory.net/rapid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/postings"
)

func TestASetAgreesWithRoaring(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 300).Draw(t, "n")
		docs := rapid.Uint32Range(0, 320)
		set, model := postings.NewSet(n), roaring.New()
		other := func(t *rapid.T) (*postings.Set, *roaring.Bitmap) {
			members := rapid.SliceOf(docs).Draw(t, "other")
			if len(members) == 0 {
				return nil, roaring.New()
			}
			s := postings.NewSet(int(slices.Max(members)) + 1)
			for _, doc := range members {
				s.Add(doc)
			}
			return s, roaring.BitmapOf(members...)
		}
		t.Repeat(map[string]func(*rapid.T){
			"add":    func(t *rapid.T) { doc := docs.Draw(t, "doc"); set.Add(doc); model.Add(doc) },
			"remove": func(t *rapid.T) { doc := docs.Draw(t, "doc"); set.Remove(doc); model.Remove(doc) },
			"range": func(t *rapid.T) {
				first, end := docs.Draw(t, "first"), docs.Draw(t, "end")
				set.AddRange(first, end)
				model.AddRange(uint64(first), uint64(end))
			},
			"and":     func(t *rapid.T) { s, m := other(t); set.And(s); model.And(m) },
			"or":      func(t *rapid.T) { s, m := other(t); set.Or(s); model.Or(m) },
			"and not": func(t *rapid.T) { s, m := other(t); set.AndNot(s); model.AndNot(m) },
			"not":     func(*rapid.T) { set.Not(); model.Flip(0, uint64(n)) },
			"clone":   func(*rapid.T) { old := set; set = set.Clone(); old.Not() },
			"encode": func(t *rapid.T) {
				encoded, err := set.AppendBinary([]byte("x"))
				if err == nil {
					set, err = postings.DecodeSet(encoded[1:], n)
				}
				if err != nil {
					t.Fatal(err)
				}
			},
			"": func(t *rapid.T) {
				model.RemoveRange(uint64(n), 1000)
				doc := docs.Draw(t, "probe")
				for _, step := range []int{-1, 1} {
					want := int(doc)
					for want >= 0 && model.Contains(uint32(want)) {
						want += step
					}
					if got := set.Skip(int(doc), step); got != want {
						t.Fatalf("skipping from %d by %d reaches %d, want %d", doc, step, got, want)
					}
				}
				if count := rapid.Uint32Range(1, 64).Draw(t, "count"); set.AnyOf(doc, count) != model.IntersectsWithInterval(uint64(doc), uint64(doc+count)) {
					t.Fatalf("AnyOf(%d, %d) is wrong of %v", doc, count, model)
				}
				if got := slices.Collect(set.All()); !slices.Equal(got, model.ToArray()) || set.Count() != len(got) || set.Contains(doc) != model.Contains(doc) {
					t.Fatalf("got %v (count %d), want %v", got, set.Count(), model)
				}
			},
		})
	})
}

func TestDecodeSetRefusesWhatIsNotASetOfTheIndex(t *testing.T) {
	encoded, err := roaring.BitmapOf(3, 70_000).ToBytes()
	if err != nil {
		t.Fatal(err)
	}
	if set, err := postings.DecodeSet(encoded, 70_001); err != nil || set.Count() != 2 {
		t.Fatalf("the set itself: %v", err)
	}
	for name, b := range map[string][]byte{"empty": nil, "short": encoded[:len(encoded)-1], "long": append(encoded, 0)} {
		if _, err := postings.DecodeSet(b, 70_001); !errors.Is(err, base.ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := postings.DecodeSet(encoded, 70_000); !errors.Is(err, base.ErrCorrupt) {
		t.Errorf("a document out of range: %v", err)
	}
}
