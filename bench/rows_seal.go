package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/tink-crypto/tink-go/v2/aead"
	"github.com/tink-crypto/tink-go/v2/keyset"

	"github.com/sealdex/sealdex/engine"
)

func init() { register(60, "seal", "sealing and opening 1 KiB beside bare AES-GCM and Tink", sealRows) }

const sealPurpose = "messages.body"

// A sealer seals one value into memory of its own, and opens what it has sealed.
type sealer struct {
	seal func() error
	open func() ([]byte, error)
}

func sealRows(b *bench) error {
	plain, id := make([]byte, 1024), uuid.NewString()
	rand.Read(plain)
	// The peers get associated data of the size that an envelope has, ready made.
	associated := []byte("mesh.content.v1\x00" + string(make([]byte, 37)) + "bench\x00" + sealPurpose + "\x00" + id)
	ours, errOurs := b.fieldSealer(plain, engine.Key(id), "", 1)
	tenants, errTenants := b.fieldSealer(plain, engine.Key(id), "acme", 1)
	// A tenant's key holds the subkeys of the last four processes whose values it has met, so with eight
	// in turn it derives one for every value.
	scattered, errScattered := b.fieldSealer(plain, engine.Key(id), "acme", 8)
	bare, errBare := bareSealer(plain, associated)
	tink, errTink := tinkSealer(plain, associated)
	if err := errors.Join(errOurs, errTenants, errScattered, errBare, errTink); err != nil {
		return err
	}
	var seals, opens []func() error
	for _, s := range []sealer{ours, bare, tink, tenants, scattered} {
		if err := s.seal(); err != nil {
			return err
		}
		if opened, err := s.open(); err != nil || !bytes.Equal(opened, plain) {
			return errors.Join(errors.New("a value did not survive sealing"), err)
		}
		seals = append(seals, s.seal)
		opens = append(opens, func() error { _, err := s.open(); return err })
	}
	return errors.Join(b.sealingRows("Seal 1 KiB", seals[:4]), b.sealingRows("Open 1 KiB", opens))
}

// sealingRows takes the calls of ours, bare AES-GCM and Tink, and then those under a tenant's key.
func (b *bench) sealingRows(work string, contestants []func() error) error {
	// A round spans several garbage collections, so that each side pays for its own garbage.
	const rounds, calls = 21, 20_000
	var timed []func() (time.Duration, error)
	for _, call := range contestants {
		timed = append(timed, func() (time.Duration, error) {
			start := time.Now()
			for range calls {
				if err := call(); err != nil {
					return 0, err
				}
			}
			return time.Since(start) / calls, nil
		})
	}
	took, err := medians(rounds, timed...)
	if err != nil {
		return err
	}
	ours, bare, tink := duration(took[0]), duration(took[1]), duration(took[2])
	b.add(row{work, "bare AES-GCM", ours, bare, within(1.6), false})
	for i, tenants := range took[3:] {
		how := []string{" under a tenant's key", " under a tenant's key, deriving a subkey each time"}[i]
		b.add(row{work + how, "bare AES-GCM", duration(tenants), bare, within(2.5), false})
	}
	allocations := testing.AllocsPerRun(calls, func() { err = contestants[0]() })
	b.add(
		row{work, "Tink", ours, tink, target{}, false},
		row{work + ", allocations", "the target", count(allocations), count(1), within(1), false},
	)
	return err
}

// fieldSealer opens in turn one value from each of so many processes, of which it is the last.
func (b *bench) fieldSealer(plain []byte, key engine.RecordKey, tenant string, processes int) (sealer, error) {
	in, err := b.newInstance(engine.Config{Schema: sealingSchema(tenant != "")})
	if err != nil {
		return sealer{}, err
	}
	var field *engine.Field
	sealed := make([]engine.Ciphertext, processes)
	for i := range sealed {
		if err := in.reopen(); err != nil {
			return sealer{}, err
		}
		if field, err = in.Field(sealPurpose); err != nil {
			return sealer{}, err
		}
		if tenant != "" {
			field = field.For(tenant)
		}
		if sealed[i], err = field.Seal(b.ctx, key, plain); err != nil {
			return sealer{}, err
		}
	}
	turn := 0
	return sealer{
		seal: func() (err error) { sealed[processes-1], err = field.Seal(b.ctx, key, plain); return err },
		open: func() ([]byte, error) {
			turn = (turn + 1) % processes
			return field.Open(b.ctx, key, sealed[turn])
		},
	}, nil
}

// bareSealer does the least that is safe: a random nonce, and one allocation.
func bareSealer(plain, associated []byte) (sealer, error) {
	const nonceSize, tagSize = 12, 16
	gcm, err := bareGCM()
	var sealed []byte
	return sealer{
		seal: func() error {
			nonce := make([]byte, nonceSize, nonceSize+len(plain)+tagSize)
			rand.Read(nonce)
			sealed = gcm.Seal(nonce, nonce, plain, associated)
			return nil
		},
		open: func() ([]byte, error) { return gcm.Open(nil, sealed[:nonceSize], sealed[nonceSize:], associated) },
	}, err
}

func tinkSealer(plain, associated []byte) (sealer, error) {
	keys, err := keyset.NewHandle(aead.AES256GCMKeyTemplate())
	if err != nil {
		return sealer{}, err
	}
	primitive, err := aead.New(keys)
	var sealed []byte
	return sealer{
		seal: func() (err error) { sealed, err = primitive.Encrypt(plain, associated); return err },
		open: func() ([]byte, error) { return primitive.Decrypt(sealed, associated) },
	}, err
}
