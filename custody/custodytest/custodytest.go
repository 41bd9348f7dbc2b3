// Package custodytest checks that a [custody.KeyWrapper] keeps its contract. Every adapter in this
// module passes it. To check your own:
//
//	func TestKMS(t *testing.T) {
//		custodytest.Run(t, func(t *testing.T) custodytest.KEK {
//			name := createKey(t)
//			return custodytest.KEK{Open: func() custody.KeyWrapper { return mykms.New(client, name) }}
//		})
//	}
package custodytest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/sealdex/sealdex/custody"
)

// KEK is one key at the custodian under test. Only Open is required: the check of each other field
// runs when it is set.
type KEK struct {
	// Open returns a new wrapper for the key, as another process would make it.
	Open func() custody.KeyWrapper
	// Rotate has the custodian add a version to the key.
	Rotate func()
	// Revoke disables the key or withdraws the grant, until restore is called.
	Revoke func() (restore func())
	// Interrupt makes the custodian unreachable, until restore is called.
	Interrupt func() (restore func())
}

// Run checks the contract in subtests. It calls newKEK twice, and needs a different key each time.
func Run(t *testing.T, newKEK func(t *testing.T) KEK) {
	t.Helper()
	kek, other := newKEK(t), newKEK(t)
	for _, c := range []struct {
		name   string
		wanted bool
		check  func(*subject)
	}{
		{"ID", true, func(s *subject) { s.checkID(other) }},
		{"RoundTrip", true, (*subject).checkRoundTrip},
		{"Binding", true, (*subject).checkBinding},
		{"Tampering", true, (*subject).checkTampering},
		{"OtherKEK", true, func(s *subject) { s.refuses(s.open(other), s.wrapped, place, "a wrap by another KEK") }},
		{"Concurrency", true, (*subject).checkConcurrency},
		{"Cancellation", true, (*subject).checkCancellation},
		{"Close", true, (*subject).checkClose},
		{"Rotation", kek.Rotate != nil, (*subject).checkRotation},
		{"Revocation", kek.Revoke != nil, func(s *subject) { s.checkFault(kek.Revoke, custody.ErrDenied) }},
		{"Outage", kek.Interrupt != nil, func(s *subject) { s.checkFault(kek.Interrupt, custody.ErrUnavailable) }},
	} {
		if c.wanted {
			t.Run(c.name, func(t *testing.T) { c.check(newSubject(t, kek)) })
		}
	}
}

var place = custody.Binding{Instance: "custodytest", KeyID: "6f1c2a9e-4b7d-4c58-9a30-d2e5f8b1c647", Class: "content"}

// subject is a wrapper, with one key that it has wrapped.
type subject struct {
	*testing.T
	kek          KEK
	wrapper      custody.KeyWrapper
	key, wrapped []byte
}

func newSubject(t *testing.T, kek KEK) *subject {
	s := &subject{T: t, kek: kek, key: random(32)}
	s.wrapper = s.open(kek)
	s.wrapped = s.wrap(s.key, place)
	return s
}

func (s *subject) open(kek KEK) custody.KeyWrapper {
	w := kek.Open()
	s.Cleanup(func() {
		if err := custody.Close(w); err != nil {
			s.Errorf("Close: %v", err)
		}
	})
	return w
}

func (s *subject) id(w custody.KeyWrapper) string {
	s.Helper()
	id, err := w.ID(s.Context())
	if err != nil {
		s.Fatalf("ID: %v", err)
	}
	return id
}

func (s *subject) wrap(key []byte, b custody.Binding) []byte {
	s.Helper()
	wrapped, err := s.wrapper.Wrap(s.Context(), key, b)
	if err != nil {
		s.Fatalf("Wrap of %d bytes: %v", len(key), err)
	}
	return wrapped
}

func (s *subject) opens(w custody.KeyWrapper, wrapped []byte, b custody.Binding, want []byte) {
	s.Helper()
	if got, err := w.Unwrap(s.Context(), wrapped, b); err != nil || !bytes.Equal(got, want) {
		s.Errorf("Unwrap did not return the %d bytes that were wrapped: %v", len(want), err)
	}
}

func (s *subject) refuses(w custody.KeyWrapper, wrapped []byte, b custody.Binding, what string) {
	s.Helper()
	key, err := w.Unwrap(s.Context(), wrapped, b)
	s.failed("Unwrap of "+what, key, err, custody.ErrWrongKey)
}

// failed demands no result, one kind of error only, and no key in its text.
func (s *subject) failed(call string, result []byte, err, want error) {
	s.Helper()
	if err == nil || len(result) > 0 {
		s.Errorf("%s returned %d bytes and the error %v; want only %q", call, len(result), err, want)
		return
	}
	for _, kind := range []error{custody.ErrWrongKey, custody.ErrDenied, custody.ErrUnavailable} {
		if errors.Is(err, kind) != errors.Is(want, kind) {
			s.Errorf("%s failed with %q; want it to match %q and no other kind", call, err, want)
		}
	}
	if shows(err.Error(), s.key) {
		s.Errorf("the error of %s holds the key", call)
	}
}

func (s *subject) checkID(other KEK) {
	id := s.id(s.wrapper)
	if id == "" || !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl) {
		s.Errorf("the ID %q is not printable text", id)
	}
	if again := s.id(s.open(s.kek)); again != id {
		s.Errorf("one KEK has the IDs %q and %q", id, again)
	}
	if s.id(s.open(other)) == id {
		s.Errorf("two KEKs share the ID %q", id)
	}
}

func (s *subject) checkRoundTrip() {
	elsewhere := s.open(s.kek)
	for _, size := range []int{1, 16, 32, 48, 1024} {
		key := random(size)
		given := bytes.Clone(key)
		wrapped := s.wrap(given, place)
		stored := bytes.Clone(wrapped)
		s.opens(elsewhere, wrapped, place, key)
		if !bytes.Equal(given, key) || !bytes.Equal(stored, wrapped) {
			s.Error("Wrap or Unwrap changed its argument")
		}
	}
	if shows(string(s.wrapped), s.key) {
		s.Error("the wrap holds the key in the clear")
	}
}

func (s *subject) checkBinding() {
	for what, b := range map[string]custody.Binding{
		"another instance":   {Instance: "custodytest2", KeyID: place.KeyID, Class: place.Class},
		"another row":        {Instance: place.Instance, KeyID: "7" + place.KeyID[1:], Class: place.Class},
		"another class":      {Instance: place.Instance, KeyID: place.KeyID, Class: "Content"},
		"swapped fields":     {Instance: place.Class, KeyID: place.KeyID, Class: place.Instance},
		"a shifted boundary": {Instance: place.Instance + place.KeyID[:1], KeyID: place.KeyID[1:], Class: place.Class},
	} {
		s.refuses(s.wrapper, s.wrapped, b, "a key moved to "+what)
	}
	odd := custody.Binding{Instance: `Zoë's "東京" & co`, KeyID: "check", Class: "a/b=c"}
	s.opens(s.wrapper, s.wrap(s.key, odd), odd, s.key)
}

// Only the end of a wrap is changed, since a provider may put hints at its start that it does not
// authenticate, and its very last bits may be padding.
func (s *subject) checkTampering() {
	for back := 5; back <= 20; back += 5 {
		changed := bytes.Clone(s.wrapped)
		changed[max(0, len(changed)-back)] ^= 1
		s.refuses(s.wrapper, changed, place, "a changed wrap")
	}
	s.refuses(s.wrapper, s.wrapped[:len(s.wrapped)-8], place, "a truncated wrap")
	s.refuses(s.wrapper, bytes.Repeat([]byte("nonsense"), 32), place, "nonsense")
	s.refuses(s.wrapper, nil, place, "nothing")
}

func (s *subject) checkConcurrency() {
	fresh := s.open(s.kek) // so that its first use is concurrent too
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			key := random(32)
			wrapped, err := fresh.Wrap(s.Context(), key, place)
			if err != nil {
				s.Errorf("Wrap: %v", err)
				return
			}
			s.opens(fresh, wrapped, place, key)
		})
	}
	wg.Wait()
}

// A cancelled call must not look like a refusal, or shutting down would lock an engine.
func (s *subject) checkCancellation() {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	_, wrapErr := s.wrapper.Wrap(ctx, s.key, place)
	_, unwrapErr := s.wrapper.Unwrap(ctx, s.wrapped, place)
	for _, err := range []error{wrapErr, unwrapErr} {
		if !errors.Is(err, context.Canceled) || errors.Is(err, custody.ErrDenied) || errors.Is(err, custody.ErrWrongKey) {
			s.Errorf("a cancelled call gave the error %v; want context.Canceled", err)
		}
	}
}

func (s *subject) checkClose() {
	if err := custody.Close(s.wrapper, s.wrapper); err != nil {
		s.Errorf("closing twice: %v", err)
	}
	s.opens(s.wrapper, s.wrapped, place, s.key)
}

func (s *subject) checkRotation() {
	id := s.id(s.wrapper)
	s.kek.Rotate()
	after := s.open(s.kek)
	if now := s.id(after); now != id {
		s.Errorf("a new version changed the ID from %q to %q", id, now)
	}
	s.opens(after, s.wrapped, place, s.key)
	s.opens(after, s.wrap(s.key, place), place, s.key)
}

func (s *subject) checkFault(begin func() (restore func()), want error) {
	restore := sync.OnceFunc(begin())
	defer restore()
	for _, w := range []custody.KeyWrapper{s.wrapper, s.open(s.kek)} {
		wrapped, err := w.Wrap(s.Context(), s.key, place)
		s.failed("Wrap", wrapped, err, want)
		key, err := w.Unwrap(s.Context(), s.wrapped, place)
		s.failed("Unwrap", key, err, want)
	}
	restore()
	s.opens(s.wrapper, s.wrapped, place, s.key)
}

func shows(text string, key []byte) bool {
	return strings.Contains(text, string(key)) || strings.Contains(strings.ToLower(text), hex.EncodeToString(key)) ||
		strings.Contains(text, base64.RawStdEncoding.EncodeToString(key))
}

func random(size int) []byte {
	b := make([]byte, size)
	rand.Read(b)
	return b
}
