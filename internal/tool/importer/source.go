package importer

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
)

// The longest row of each format leaves room for a record at every limit, fully escaped.
const (
	plainLimit = limit.Text
	tableLimit = 40 << 20
	jsonLimit  = 160 << 20
)

// Past its first gzipGrace bytes, a gzip stream may expand gzipRatio times. Chat logs reach
// about 10, and deflate at most 1,032.
const (
	gzipRatio = 200
	gzipGrace = 32 << 20
)

const headSize = 64 << 10

var (
	errExpands = errors.New("gzip expands too far")
	errTooLong = errors.New("row too long")
)

// source is the input as UTF-8, with a line feed at the end of each line.
type source struct {
	*bufio.Reader
	head []byte // the first lines that are not blank, if they fit in headSize
}

func openSource(r io.Reader, encoding string) (*source, error) {
	decoder, err := decoderFor(encoding)
	if err != nil {
		return nil, err
	}
	if r, err = decompress(r); err != nil {
		return nil, readError(1, err)
	}
	src := &source{Reader: bufio.NewReaderSize(&newlines{Reader: transform.NewReader(r, unicode.BOMOverride(decoder))}, headSize)}
	// Ask for no more than is needed, since a pipe may be slow. Errors recur at the next read.
	for err == nil && bytes.LastIndexByte(bytes.TrimLeft(src.head, " \t\n"), '\n') < len("[\n") {
		_, err = src.Peek(src.Buffered() + 1)
		src.head, _ = src.Peek(src.Buffered())
	}
	src.head = bytes.Clone(src.head)
	return src, nil
}

// decoderFor leaves UTF-8 alone, so that bad bytes are reported and not replaced.
func decoderFor(name string) (transform.Transformer, error) {
	if name == "" {
		return transform.Nop, nil
	}
	encoding, err := htmlindex.Get(name)
	if err != nil {
		return nil, base.Errorf(base.ErrInvalid, "no encoding is named %q; use a name such as windows-1252, latin1, utf-16le or shift_jis", name)
	}
	return encoding.NewDecoder(), nil
}

// newlines turns CRLF and CR into LF.
type newlines struct {
	io.Reader
	afterCR bool
}

func (r *newlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	out := p[:0]
	for _, b := range p[:n] {
		if b == '\r' {
			out = append(out, '\n')
		} else if b != '\n' || !r.afterCR {
			out = append(out, b)
		}
		r.afterCR = b == '\r'
	}
	return len(out), err
}

func decompress(r io.Reader) (io.Reader, error) {
	raw := bufio.NewReaderSize(r, headSize)
	magic, err := raw.Peek(2)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(magic) != "\x1f\x8b" {
		return raw, nil
	}
	e := &expansion{compressed: counter{Reader: raw}}
	if e.gzip, err = gzip.NewReader(&e.compressed); err != nil {
		return nil, err
	}
	// Look ahead, so that a stream that does nothing but expand is refused before any row is
	// stored. Any other error recurs when the reader reaches it.
	ahead, err := io.ReadAll(io.LimitReader(e, gzipGrace+1))
	if errors.Is(err, errExpands) {
		return nil, err
	}
	return io.MultiReader(bytes.NewReader(ahead), e), nil
}

type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

// expansion reads a gzip stream within its limit.
type expansion struct {
	compressed counter
	gzip       *gzip.Reader
	expanded   int64
}

func (e *expansion) Read(p []byte) (int, error) {
	n, err := e.gzip.Read(p)
	e.expanded += int64(n)
	if e.expanded > max(gzipGrace, gzipRatio*e.compressed.n) {
		return 0, errExpands
	}
	return n, err
}

// readError explains a failure to get the bytes of a line.
func readError(line int, err error) error {
	_, damaged := errors.AsType[flate.CorruptInputError](err)
	switch {
	case errors.Is(err, errExpands):
		return badFile(line, "the gzip data expands more than %d times; if you trust it, pipe it in through gunzip", gzipRatio)
	case damaged, errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader), errors.Is(err, io.ErrUnexpectedEOF):
		return badFile(line, "the gzip data is damaged or cut short; get a fresh copy of the file")
	}
	return fmt.Errorf("line %d: %w", line, err)
}
