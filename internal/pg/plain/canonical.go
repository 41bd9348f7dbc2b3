package plain

import (
	"encoding/json"
	"math"
	"math/big"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/pg"
)

// canonical respells a value as Postgres prints it, and refuses one that Postgres would.
func (t Type) canonical(text string) (string, error) {
	switch {
	case t.is("bytea"):
		return text, nil
	case !pg.IsText(text), t.isJSON() && !json.Valid([]byte(text)):
		return "", errUnfit
	case t.is("bpchar"):
		return strings.TrimRight(text, " "), nil
	case t.isInteger():
		n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 8*int(t.base[3]-'0'))
		return strconv.FormatInt(n, 10), err
	case t.is("bool"):
		b, err := strconv.ParseBool(text)
		return strconv.FormatBool(b), err
	case t.is("float4"):
		return canonicalFloat(text, 32, 1e6)
	case t.is("float8"):
		return canonicalFloat(text, 64, 1e15)
	case t.is("numeric"):
		return t.canonicalNumeric(text)
	case t.is("uuid"):
		id, err := uuid.Parse(text)
		return id.String(), err
	case t.is("inet", "cidr"):
		return canonicalAddress(text)
	case t.is("macaddr"):
		address, err := net.ParseMAC(text)
		return address.String(), err
	case t.isTime():
		return t.canonicalTime(text)
	}
	return text, nil
}

// canonicalFloat gives the shortest digits that read back, with an exponent from plainBelow up.
func canonicalFloat(text string, bits int, plainBelow float64) (string, error) {
	f, err := strconv.ParseFloat(text, bits)
	shortest, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'e', -1, bits), 64)
	switch size := math.Abs(shortest); {
	case math.IsInf(f, 1):
		return "Infinity", err
	case math.IsInf(f, -1):
		return "-Infinity", err
	case size != 0 && (size < 1e-4 || size >= plainBelow):
		return strconv.FormatFloat(f, 'e', -1, bits), err
	}
	return strconv.FormatFloat(f, 'f', -1, bits), err
}

func (t Type) canonicalNumeric(text string) (string, error) {
	if text == "NaN" || strings.TrimPrefix(text, "-") == "Infinity" {
		return text, nil
	}
	n, ok := new(big.Rat).SetString(text)
	if !ok || strings.Contains(text, "/") {
		return "", errUnfit
	}
	if t.fixed {
		return n.FloatString(t.digits), nil
	}
	// Without a scale, a number keeps the zeros that it was written with.
	digits, _ := n.FloatPrec()
	if _, written, _ := strings.Cut(text, "."); !strings.ContainsAny(text, "eE") {
		digits = len(written)
	}
	return n.FloatString(digits), nil
}

func canonicalAddress(text string) (string, error) {
	if strings.Contains(text, "/") {
		prefix, err := netip.ParsePrefix(text)
		return prefix.String(), err
	}
	address, err := netip.ParseAddr(text)
	return netip.PrefixFrom(address, address.BitLen()).String(), err
}

const wallClock = "2006-01-02T15:04:05.999999"

func isInfinite(text string) bool { return strings.TrimPrefix(text, "-") == "infinity" }

// canonicalTime gives what to_json does in UTC. A type without a zone takes the time as written.
func (t Type) canonicalTime(text string) (string, error) {
	if isInfinite(text) {
		return text, nil
	}
	at, err := parseTime(text)
	if t.fixed {
		at = at.Round(time.Duration(math.Pow10(9 - t.digits)))
	}
	switch t.base {
	case "date":
		return at.Format(time.DateOnly), err
	case "timestamp":
		return at.Format(wallClock), err
	}
	return at.UTC().Format(wallClock + "-07:00"), err
}

// parseTime reads ISO 8601: a date, perhaps a time, and perhaps a zone, without which it is UTC.
func parseTime(text string) (time.Time, error) {
	text = strings.Replace(text, " ", "T", 1)
	switch {
	case len(text) <= len(time.DateOnly):
		return time.Parse(time.DateOnly, text)
	case strings.ContainsAny(text[len(time.DateOnly):], "Z+-"):
		return time.Parse(time.RFC3339Nano, text)
	}
	return time.Parse(wallClock, text)
}
