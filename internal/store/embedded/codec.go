package embedded

import (
	"encoding/binary"
	"time"

	"github.com/sealdex/sealdex/internal/base"
)

// Everything that this package encodes is a run of fields of three sorts:
//
//	number  a uvarint; a signed one in two's complement
//	bytes   a number, then that many bytes
//	time    a number: microseconds since 1970
type encoder []byte

func (e *encoder) number(n uint64)  { *e = binary.AppendUvarint(*e, n) }
func (e *encoder) signed(n int64)   { e.number(uint64(n)) }
func (e *encoder) time(t time.Time) { e.signed(t.UnixMicro()) }

func (e *encoder) flag(set bool) {
	if set {
		e.number(1)
	} else {
		e.number(0)
	}
}

func (e *encoder) bytes(b []byte) {
	e.number(uint64(len(b)))
	*e = append(*e, b...)
}

func (e *encoder) text(s string) {
	e.number(uint64(len(s)))
	*e = append(*e, s...)
}

// A decoder returns zero values once it has failed.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) number() uint64 {
	n, width := binary.Uvarint(d.rest)
	if width <= 0 {
		d.fail()
		return 0
	}
	d.rest = d.rest[width:]
	return n
}

func (d *decoder) signed() int64   { return int64(d.number()) }
func (d *decoder) flag() bool      { return d.number() != 0 }
func (d *decoder) time() time.Time { return time.UnixMicro(d.signed()).UTC() }
func (d *decoder) text() string    { return string(d.bytes()) }

// count reads the number of things that follow, each at least a byte long.
func (d *decoder) count() int {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.fail()
		return 0
	}
	return int(n)
}

// bytes returns part of the input.
func (d *decoder) bytes() []byte {
	n := d.count()
	b := d.rest[:n:n]
	d.rest = d.rest[n:]
	return b
}

// sixteen reads a UUID or a digest.
func (d *decoder) sixteen() (out [16]byte) {
	if b := d.bytes(); copy(out[:], b) != len(out) {
		d.fail()
	}
	return out
}

// done reports whether the input was read exactly.
func (d *decoder) done(what string) error {
	if d.failed || len(d.rest) > 0 {
		return base.Errorf(base.ErrCorrupt, "%s is malformed; restore a backup", what)
	}
	return nil
}
