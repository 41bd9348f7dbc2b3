package records

import (
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/sealdex/sealdex/engine/search"
	"github.com/sealdex/sealdex/internal/base/nanos"
)

// The plaintext of a record's envelope. A string is a uvarint length and that many bytes.
//
//	version  1 byte, 0x02
//	time     int64, little-endian: Unix nanoseconds
//	vector   a string of little-endian float32s
//	data     string
//	model    string
//	tags     uvarint count; for each, in order of name: string, uvarint count, that many strings
//	fields   uvarint count; for each, in order: name and text as strings. Version 1 lacks this
//	text     the rest
//
// The ID is not here, since the envelope is bound to it. The textual fields come last so that one
// conversion to a string serves them all.
const version = 2

var errMalformed = errors.New("malformed record")

// Append appends the plaintext of rec to b.
func Append(b []byte, rec *search.Record) []byte {
	b = append(b, version)
	b = binary.LittleEndian.AppendUint64(b, uint64(nanos.Clamp(rec.Time)))
	b = AppendVector(binary.AppendUvarint(b, uint64(4*len(rec.Vector))), rec.Vector)
	b = appendString(b, rec.Data)
	b = appendString(b, rec.Model)
	b = binary.AppendUvarint(b, uint64(len(rec.Tags)))
	for _, name := range slices.Sorted(maps.Keys(rec.Tags)) {
		b = appendString(b, name)
		b = binary.AppendUvarint(b, uint64(len(rec.Tags[name])))
		for _, value := range rec.Tags[name] {
			b = appendString(b, value)
		}
	}
	b = binary.AppendUvarint(b, uint64(len(rec.Fields)))
	for _, field := range rec.Fields {
		b = appendString(appendString(b, field.Name), field.Text)
	}
	return append(b, rec.Text...)
}

func appendString[S string | []byte](b []byte, s S) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

// Decode reverses Append. The record shares no memory with plain.
func Decode(id string, plain []byte) (search.Record, error) {
	if len(plain) < 9 || plain[0] == 0 || plain[0] > version {
		return search.Record{}, errMalformed
	}
	rec := search.Record{ID: id, Time: nanos.Time(int64(binary.LittleEndian.Uint64(plain[1:])))}

	head := reader[[]byte]{rest: plain[9:]}
	vector, ok := DecodeVector(head.string())
	rec.Vector = vector
	rec.Data = append(rec.Data, head.string()...)

	body := reader[string]{rest: string(head.rest)}
	rec.Model = body.string()
	for range body.count() {
		if rec.Tags == nil {
			rec.Tags = search.Tags{}
		}
		name := body.string()
		values := make([]string, body.count())
		for i := range values {
			values[i] = body.string()
		}
		rec.Tags[name] = values
	}
	if plain[0] > 1 {
		for n := body.count(); n > 0 && !body.failed; n-- {
			rec.Fields = append(rec.Fields, search.Field{Name: body.string(), Text: body.string()})
		}
	}
	rec.Text = body.rest
	if !ok || head.failed || body.failed {
		return search.Record{}, errMalformed
	}
	return rec, nil
}

// A reader yields zero values once it has failed, so that callers check once.
type reader[S string | []byte] struct {
	rest   S
	failed bool
}

// count reads a number of things that each take at least a byte of what follows.
func (r *reader[S]) count() int {
	var head [binary.MaxVarintLen64]byte
	n, width := binary.Uvarint(head[:copy(head[:], r.rest)])
	if width <= 0 || n > uint64(len(r.rest)-width) {
		r.rest, r.failed = r.rest[:0], true
		return 0
	}
	r.rest = r.rest[width:]
	return int(n)
}

func (r *reader[S]) string() S {
	n := r.count()
	s := r.rest[:n]
	r.rest = r.rest[n:]
	return s
}

// AppendVector appends v as little-endian float32s.
func AppendVector(b []byte, v []float32) []byte {
	b = slices.Grow(b, 4*len(v))
	for _, x := range v {
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(x))
	}
	return b
}

// DecodeVector reverses AppendVector. No bytes are a nil vector.
func DecodeVector(b []byte) (v []float32, ok bool) {
	if len(b) == 0 || len(b)%4 != 0 {
		return nil, len(b) == 0
	}
	v = make([]float32, len(b)/4)
	for i := range v {
		v[i] = math.Float32frombits(binary.LittleEndian.Uint32(b[4*i:]))
	}
	return v, true
}
