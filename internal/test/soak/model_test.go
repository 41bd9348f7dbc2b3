package soak

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// Each record has one writer, who makes one request at a time. So the model of a record is a list of
// what that writer has been told, and every read, on any replica, must agree with it:
//
//   - A write that was acknowledged is there, and so is a version that a read has seen.
//   - A write that was refused or rolled back is not there.
//   - A write that ended in a kill or an outage is there or not, and the next read settles which.
//
// Only a failover changes that. The standby has the primary's WAL up to some point, so it loses the
// commits after that point and nothing else. Sealdex may add no loss to that: a write that survives must
// open, whichever keys were made or retired in the part that was lost. The test brackets the point
// between two times. For example:
//
//	10:00  v1 is acknowledged
//	10:01  safe: the standby is then seen to have received all that was committed by now
//	10:02  v2 is acknowledged
//	10:03  cut: the standby has stopped receiving
//	10:04  v3 is acknowledged
//	10:05  the primary dies, and the standby is promoted
//
// The record is now v1 or v2. To be absent would be a loss, and to be v3 would mean that a replica
// answers from its memory of a database that is gone. A synchronous standby makes every acknowledged
// write safe.
type history []fact

// A fact is a write of a record, or a read of it, and when that request was under way.
type fact struct {
	version      int64
	began, ended time.Time
	certain      bool
}

// absent is the version of a record that is deleted, or was never written.
const absent = 0

func newHistory() history { return history{{version: absent, certain: true}} }

// current returns the last certain fact, and those in doubt since. The record is as one of them says.
func (h history) current() history {
	last := len(h) - 1
	for !h[last].certain {
		last--
	}
	return h[last:]
}

// observe checks what a read found, and adds it.
func (h *history) observe(read fact) error {
	current := h.current()
	if !slices.ContainsFunc(current, func(f fact) bool { return f.version == read.version }) {
		return fmt.Errorf("it is at version %d, where %d is absent; its history is:%v", read.version, absent, *h)
	}
	if len(current) > 1 {
		*h = append(*h, read)
	}
	return nil
}

// A loss brackets the point up to which a promoted standby has the primary's commits.
type loss struct{ safe, cut time.Time }

// rewind applies a failover, and forgets what no later one can bring back.
func (h *history) rewind(l loss) {
	var kept history
	for _, f := range *h {
		switch {
		case f.began.After(l.cut):
			continue
		case f.ended.After(l.safe):
			f.certain = false
		}
		kept = append(kept, f)
	}
	*h = kept.current()
}

func (f fact) String() string {
	return fmt.Sprintf("\n%s to %s: version %d, certain: %t", f.began.Format(time.StampMicro), f.ended.Format(time.StampMicro), f.version, f.certain)
}

func TestTheModelAllowsOnlyWhatAFailoverExplains(t *testing.T) {
	minute := func(n int64) time.Time { return time.Unix(60*n, 0) }
	allowed := func(h history) (versions []int64) {
		for version := range int64(5) {
			trial := slices.Clone(h)
			if trial.observe(fact{version: version, certain: true}) == nil {
				versions = append(versions, version)
			}
		}
		return versions
	}
	want := func(h history, versions ...int64) {
		t.Helper()
		if got := allowed(h); !slices.Equal(got, versions) {
			t.Errorf("it allows %v; want %v", got, versions)
		}
	}
	h := append(newHistory(), fact{1, minute(0), minute(0), true}, fact{2, minute(2), minute(2), true}, fact{3, minute(4), minute(4), true})
	want(h, 3)
	h = append(h, fact{4, minute(5), minute(5), false})
	want(h, 3, 4)
	h.rewind(loss{safe: minute(1), cut: minute(3)})
	want(h, 1, 2)
	if err := h.observe(fact{1, minute(6), minute(6), true}); err != nil {
		t.Fatal(err)
	}
	want(h, 1)
}
