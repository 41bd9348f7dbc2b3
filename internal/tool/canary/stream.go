package canary

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/sealdex/sealdex/internal/base"
)

// A line longer than this is searched in overlapping pieces.
const pieceSize = 1 << 20

const mostLayers = 3

// Finding nothing in compressed bytes would prove nothing.
var opaque = map[string]string{
	"PGDMP":            "is a pg_dump archive; pipe it through pg_restore --file -",
	"\x28\xb5\x2f\xfd": "is compressed with zstd; decompress it",
	"\x04\x22\x4d\x18": "is compressed with LZ4; decompress it",
	"\xfd7zXZ\x00":     "is compressed with xz; decompress it",
	"BZh91AY":          "is compressed with bzip2; decompress it",
	"PK\x03\x04":       "is a zip archive; unpack it",
}

var copyHeader = regexp.MustCompile(`^COPY (.+?) (\(.*\) )?FROM stdin;\r?\n`)

// Stream searches a plain or gzipped stream of any content. In an SQL dump it names the table.
func (m *Matcher) Stream(ctx context.Context, name string, r io.Reader) ([]Finding, error) {
	return m.stream(ctx, name, r, 0)
}

func (m *Matcher) stream(ctx context.Context, name string, r io.Reader, layers int) ([]Finding, error) {
	if layers > mostLayers {
		return nil, base.Errorf(base.ErrInvalid, "%s is gzipped more than %d times over; decompress it", m.Withhold(name), mostLayers)
	}
	in := bufio.NewReaderSize(r, pieceSize)
	magic, err := in.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, m.unreadable(name, err)
	}
	if bytes.HasPrefix(magic, []byte("\x1f\x8b\x08")) {
		inflated, err := gzip.NewReader(in)
		if err != nil {
			return nil, m.unreadable(name, err)
		}
		return m.stream(ctx, name, inflated, layers+1)
	}
	for prefix, advice := range opaque {
		if bytes.HasPrefix(magic, []byte(prefix)) {
			return nil, base.Errorf(base.ErrInvalid, "%s %s", m.Withhold(name), advice)
		}
	}
	return m.lines(ctx, name, in)
}

func (m *Matcher) unreadable(name string, err error) error {
	return base.Errorf(base.ErrInvalid, "%s cannot be read to its end (%s); scan a whole copy", m.Withhold(name), m.Withhold(err.Error()))
}

func (m *Matcher) lines(ctx context.Context, name string, in *bufio.Reader) ([]Finding, error) {
	found, place := tally{matcher: m}, name
	window := overlap{matcher: m}
	for line := 1; ctx.Err() == nil; {
		piece, err := in.ReadSlice('\n')
		if forms := window.next(piece); len(forms) > 0 {
			found.count(place, forms, fmt.Sprintf("line %d", line))
		}
		switch {
		case errors.Is(err, io.EOF):
			return found.findings, nil
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil:
			return nil, m.unreadable(name, err)
		case bytes.HasPrefix(piece, []byte(`\.`)):
			place = name
		case bytes.HasPrefix(piece, []byte("COPY ")):
			if header := copyHeader.FindSubmatch(piece); header != nil {
				place = name + ", table " + string(header[1])
			}
		}
		line++
	}
	return nil, ctx.Err()
}

// overlap searches consecutive pieces, and the seam between each and those before it.
type overlap struct {
	matcher *Matcher
	tail    []byte
}

func (o *overlap) next(piece []byte) []string {
	reach := 2 * o.matcher.reach // with room for the line breaks inside a match
	forms := o.matcher.Forms(piece)
	seam := append(o.tail, piece[:min(reach, len(piece))]...)
	if across := o.matcher.Forms(seam); len(across) > 0 {
		before := o.matcher.Forms(o.tail)
		for _, form := range across {
			if !slices.Contains(before, form) && !slices.Contains(forms, form) {
				forms = append(forms, form)
			}
		}
	}
	if len(piece) > reach {
		seam = append(seam[:0], piece[len(piece)-reach:]...)
	}
	o.tail = seam[:copy(seam, seam[max(0, len(seam)-reach):])]
	return forms
}
