package config

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/xhit/go-str2duration/v2"
)

// resolver turns the file's strings into settings, and gathers what is wrong with them.
type resolver struct {
	folder   string
	problems []string
}

func (r *resolver) fail(key, format string, args ...any) {
	r.problems = append(r.problems, key+" "+fmt.Sprintf(format, args...))
}

// A lone $ is left alone, since passwords hold them.
var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*\})?`)

// text returns s with its variables replaced, or "" if one cannot be.
func (r *resolver) text(key, s string) string {
	before := len(r.problems)
	s = variable.ReplaceAllStringFunc(s, func(reference string) string {
		name := strings.Trim(reference, "${}")
		value := os.Getenv(name)
		if name == "" {
			r.fail(key, "has a ${ that is not a variable; write ${NAME}, with no default value")
		} else if value == "" {
			r.fail(key, "uses the variable %s, which is not set; set it", name)
		}
		return value
	})
	if len(r.problems) > before {
		return ""
	}
	return s
}

func (r *resolver) path(key, s string) string { return r.anchor(key, r.text(key, s)) }

func (r *resolver) anchor(key, path string) string {
	if strings.HasPrefix(path, "~/") {
		r.fail(key, "begins with ~, which only a shell expands; write ${HOME}")
	}
	if strings.ContainsFunc(path, unicode.IsControl) {
		r.fail(key, `holds a control character, which is what \t or \n becomes in double quotes; put a path with backslashes in 'single quotes'`)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.folder, path)
}

// custodian anchors the file: paths in a custodian's URL.
func (r *resolver) custodian(url string) string {
	url = strings.TrimSpace(url)
	if rest, ok := strings.CutPrefix(url, "layered:"); ok {
		if customer, operator, ok := strings.Cut(rest, "|"); ok {
			return "layered:" + r.custodian(customer) + "|" + r.custodian(operator)
		}
	}
	if path, ok := strings.CutPrefix(url, "file:"); ok {
		return "file:" + r.anchor("custody", strings.TrimPrefix(path, "//"))
	}
	return url
}

func (r *resolver) duration(key, s string) time.Duration {
	s = r.text(key, s)
	if s == "" {
		return 0
	}
	d, err := str2duration.ParseDuration(s)
	if err != nil {
		r.fail(key, `is not a duration; write it like "30s", "15m", "12h" or "90d"`)
	}
	return d
}

var minutes = regexp.MustCompile(`^\d+m$`)

// retention is a duration for which someone could write "6m" and mean months.
func (r *resolver) retention(key, s string) time.Duration {
	s = r.text(key, s)
	if minutes.MatchString(s) {
		r.fail(key, `is in minutes; write months as days, like "180d"`)
	}
	return r.duration(key, s)
}

func (r *resolver) size(key, s string) int64 {
	s = r.text(key, s)
	if s == "" {
		return 0
	}
	n, err := humanize.ParseBytes(s)
	// To humanize, "1,5 GB" is 15 GB.
	if err != nil || n > math.MaxInt64 || strings.Contains(s, ",") {
		r.fail(key, `is not a size; write it like "512MiB" or "1.5GB"`)
	}
	return int64(n)
}
