package envelope_test

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"testing"

	"github.com/google/uuid"

	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/keyring/envelope"
)

type hexBytes []byte

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

func newKey(t *testing.T, instance, tenant string, id uuid.UUID, secret []byte) *envelope.Key {
	t.Helper()
	key, err := envelope.NewTenantKey(instance, tenant, id, secret)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// The vectors were made with another implementation of AES-GCM.
func TestVectors(t *testing.T) {
	testVectors(t, "testdata/vectors.json")
	testVectors(t, "testdata/vectors-2.json")
}

func testVectors(t *testing.T, path string) {
	var file struct {
		Key     hexBytes
		KeyID   uuid.UUID `json:"key_id"`
		Vectors []struct {
			Name, Instance, Tenant, Purpose string
			RecordKey                       string `json:"record_key"`
			Envelope, Value                 hexBytes
			Corrupt                         bool
		}
	}
	text, err := os.ReadFile(path)
	if err := errors.Join(err, json.Unmarshal(text, &file)); err != nil || len(file.Vectors) == 0 {
		t.Fatal(err)
	}
	for _, v := range file.Vectors {
		key := newKey(t, v.Instance, v.Tenant, file.KeyID, file.Key)
		if !v.Corrupt && v.Envelope[0] != envelope.Version1 {
			// All before the nonce is determined, the binding tag too.
			if ours, _ := key.Seal(v.Purpose, v.RecordKey, v.Value); len(ours) != len(v.Envelope) || !bytes.Equal(ours[:25], v.Envelope[:25]) {
				t.Errorf("%s: sealed as %x", v.Name, ours)
			}
		}
		for _, open := range []func(string, string, []byte) ([]byte, error){key.Open, key.OpenInPlace} {
			switch value, err := open(v.Purpose, v.RecordKey, bytes.Clone(v.Envelope)); {
			case v.Corrupt && (value != nil || !errors.Is(err, base.ErrCorrupt)):
				t.Errorf("%s: got %x, %v; want corrupt", v.Name, value, err)
			case !v.Corrupt && (value == nil || !bytes.Equal(value, v.Value)):
				t.Errorf("%s: got %x, %v; want %x", v.Name, value, err, v.Value)
			}
		}
	}
}

func TestEveryBitOfAnEnvelopeMatters(t *testing.T) {
	for tenant, header := range map[string]int{"": 37, "globex": 49} {
		id := uuid.New()
		key := newKey(t, "acme", tenant, id, make([]byte, envelope.KeySize))
		sealed, _ := key.Seal("p", "r", []byte("value"))
		again, _ := key.Seal("p", "r", []byte("value"))
		if named, ok := envelope.KeyID(sealed); !ok || named != id || len(sealed) != header+32+16 || bytes.Equal(sealed[25:header], again[25:header]) {
			t.Fatalf("sealed as %x and %x", sealed, again)
		}
		for bit := range 8 * len(sealed) {
			changed := bytes.Clone(sealed)
			changed[bit/8] ^= 1 << (bit % 8)
			if _, err := key.Open("p", "r", changed); !errors.Is(err, base.ErrCorrupt) {
				t.Fatalf("with bit %d changed: %v", bit, err)
			}
		}
		if value, err := key.OpenInPlace("p", "r", sealed); string(value) != "value" || &value[0] != &sealed[header] {
			t.Errorf("opened in place to %q, %v", value, err)
		}
	}
}

func TestLengthsShowOnlyTheirBucket(t *testing.T) {
	key := newKey(t, "acme", "", uuid.New(), make([]byte, envelope.KeySize))
	yes, _ := key.Seal("p", "r", []byte("yes"))
	no, _ := key.Seal("p", "r", []byte("no"))
	if len(yes) != len(no) {
		t.Errorf("yes takes %d bytes, and no %d", len(yes), len(no))
	}
	buckets := map[int]bool{}
	for n := 32; n < 1<<16; n++ {
		padded := envelope.Padded(n)
		buckets[padded] = true
		if padded <= n || 100*padded > 112*(n+1) {
			t.Fatalf("%d bytes are padded to %d", n, padded)
		}
	}
	if len(buckets) > 160 {
		t.Errorf("values under 64 KiB have %d lengths", len(buckets))
	}
}

func TestLabelsThatWouldBeAmbiguousAreRefused(t *testing.T) {
	secret := make([]byte, envelope.KeySize)
	key := newKey(t, "acme", "", uuid.New(), secret)
	sealed, _ := key.Seal("a", "b\x00c", nil)
	_, opening := key.Open("a\x00b", "c", sealed)
	_, sealing := key.Seal("a\x00b", "c", nil)
	_, instance := envelope.NewKey("ac\x00me", uuid.New(), secret)
	_, aes128 := envelope.NewKey("acme", uuid.New(), secret[:16])
	for i, err := range []error{opening, sealing, instance, aes128} {
		if !errors.Is(err, base.ErrInvalid) {
			t.Errorf("case %d: %v", i, err)
		}
	}
}
