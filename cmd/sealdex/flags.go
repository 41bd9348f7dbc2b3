package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sealdex/sealdex/internal/tool/importer"
)

// timeFlag is a time in any spelling that import reads, or a number of days ago.
type timeFlag struct{ time.Time }

func (*timeFlag) Type() string { return "time" }

func (f *timeFlag) String() string {
	if f.IsZero() {
		return ""
	}
	return timeText(f.Time)
}

func (f *timeFlag) Set(s string) (err error) {
	// Days are the only unit: someone would purge --before 6m and mean months.
	if days, ok := strings.CutSuffix(s, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			f.Time = time.Now().UTC().AddDate(0, 0, -int(n))
			return nil
		}
	}
	f.Time, err = importer.ParseTime(s, "")
	if errors.Is(err, importer.ErrDateOrder) {
		return errors.New("it could have the day or the month first; write it like 2024-03-01")
	} else if err != nil {
		return fmt.Errorf("it %w, or as a number of days ago, like 30d", err)
	}
	return nil
}

// choiceFlag is one of a few words.
type choiceFlag[T ~string] struct {
	value   *T
	choices []T
}

func choice[T ~string](value *T, choices ...T) choiceFlag[T] { return choiceFlag[T]{value, choices} }

func (choiceFlag[T]) Type() string { return "choice" }

func (f choiceFlag[T]) String() string { return string(*f.value) }

func (f choiceFlag[T]) Set(s string) error {
	*f.value = T(strings.ToLower(s))
	if !slices.Contains(f.choices, *f.value) {
		return fmt.Errorf("choose one of %v", f.choices)
	}
	return nil
}

// input opens a file, or standard input for "-".
func (a *app) input(path string) (io.ReadCloser, error) {
	if path == "-" {
		return io.NopCloser(a.stdin), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name a file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; check the path", err)
	}
	return f, nil
}
