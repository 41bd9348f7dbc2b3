package index

import (
	"strings"
	"testing"

	"github.com/sealdex/sealdex/internal/base/parallel"
)

func culprit(int) { panic("a private word") }

func TestAPanicIsReportedByItsPlaceAndNotItsValue(t *testing.T) {
	for _, parts := range []int{1, 2} {
		err := guarded(func() error {
			parallel.Run(parts, culprit)
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), "index.culprit:") || strings.Contains(err.Error(), "private") {
			t.Errorf("in %d parts: %v", parts, err)
		}
	}
}
