package index

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// guarded makes an error of a panic. The host cannot recover one on a goroutine of ours, and the
// record that caused it would end every process that started. Its value may hold content.
func guarded(work func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("indexing panicked; report this as a bug in Sealdex, with these calls: %s", callers())
		}
	}()
	return work()
}

// callers names the functions on the stack, without the arguments that a stack trace shows.
func callers() string {
	var pcs [12]uintptr
	var names []string
	frames := runtime.CallersFrames(pcs[:runtime.Callers(3, pcs[:])])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, fmt.Sprintf("%s:%d", path.Base(frame.Function), frame.Line))
	}
	return strings.Join(names, ", ")
}
