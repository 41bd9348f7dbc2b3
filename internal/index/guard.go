package index

import (
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/sealdex/sealdex/internal/base/parallel"
)

// guarded makes an error of a panic. The host cannot recover one on a goroutine of ours, and the
// record that caused it would end every process that started. Its value may hold content.
func guarded(work func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("indexing panicked; report this as a bug in Sealdex, with these calls: %s", named(parallel.Caught(value).Callers))
		}
	}()
	return work()
}

// named names the functions on a stack, without the arguments that a stack trace shows.
func named(callers []uintptr) string {
	var names []string
	frames := runtime.CallersFrames(callers)
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		names = append(names, fmt.Sprintf("%s:%d", path.Base(frame.Function), frame.Line))
	}
	return strings.Join(names, ", ")
}
