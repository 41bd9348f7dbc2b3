package filter_test

import (
	"fmt"
	"testing"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/search/filter"
)

func TestTagsSaysWhichAreUnderANot(t *testing.T) {
	f := search.And(search.Tag("room", "a"), search.Filter{}, search.Not(search.Or(search.IDs("1"), search.Range("level", 3, 9))))
	got := ""
	filter.Filter(f).Tags(func(name string, underNot bool) { got += fmt.Sprintln(name, underNot) })
	if got != "room false\nlevel true\n" {
		t.Errorf("got %q", got)
	}
}
