package limit

import (
	"strings"
	"unicode/utf8"

	"github.com/sealdex/sealdex/internal/base"
)

// CheckName refuses a name that could not be stored or bound into an envelope unambiguously.
// what says what the name is of; the error never repeats the name itself.
func CheckName(what, name string) error { return checkLabel(what, name, Name) }

// CheckID does the same for a record ID.
func CheckID(id string) error { return checkLabel("record ID", id, ID) }

// CheckHolder does the same for the holder of an escrow copy.
func CheckHolder(holder string) error { return checkLabel("escrow holder", holder, Holder) }

func checkLabel(what, label string, most int) error {
	switch {
	case label == "":
		return base.Errorf(base.ErrInvalid, "the %s is empty; give one", what)
	case len(label) > most:
		return CheckSize(what, len(label), most)
	case strings.IndexByte(label, 0) >= 0 || !utf8.ValidString(label):
		return base.Errorf(base.ErrInvalid, "the %s holds NUL or is not UTF-8; encode it as text", what)
	}
	return nil
}

// CheckSize refuses a size in bytes that is past its limit.
func CheckSize(what string, size, most int) error {
	if size > most {
		return base.Errorf(base.ErrInvalid, "the %s is %d bytes and the limit is %d; shorten or split it", what, size, most)
	}
	return nil
}
