package parallel_test

import (
	"slices"
	"testing"

	"github.com/sealdex/sealdex/internal/base/parallel"
)

func TestBoundsCoverEverythingEvenly(t *testing.T) {
	for _, c := range []struct{ weights, want []int }{
		{nil, []int{0, 0, 0, 0}},
		{[]int{1, 1, 1, 1, 1, 1}, []int{0, 2, 4, 6}},
		{[]int{1, 1, 1, 3, 3}, []int{0, 3, 4, 5}},
		{[]int{100, 1}, []int{0, 1, 1, 2}},
		{[]int{0, 0}, []int{0, 0, 0, 2}},
	} {
		if got := parallel.Bounds(len(c.weights), 3, func(i int) int { return c.weights[i] }); !slices.Equal(got, c.want) {
			t.Errorf("%v is cut at %v, want %v", c.weights, got, c.want)
		}
	}
}

func TestAPanicReachesTheCallerOnceEveryPartHasEnded(t *testing.T) {
	ended := make([]bool, 3)
	defer func() {
		if got, _ := recover().(parallel.Panic); got.Value != "bug" || !slices.Equal(ended, []bool{true, false, true}) {
			t.Errorf("recovered %v, with %v ended", got, ended)
		}
	}()
	parallel.Run(len(ended), func(part int) {
		if part == 1 {
			panic("bug")
		}
		ended[part] = true
	})
}
