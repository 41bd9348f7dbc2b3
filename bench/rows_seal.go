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
	ours, errOurs := b.fieldSealer(plain, engine.Key(id), "")
	tenants, errTenants := b.fieldSealer(plain, engine.Key(id), "acme")
	bare, errBare := bareSealer(plain, associated)
	tink, errTink := tinkSealer(plain, associated)
	if err := errors.Join(errOurs, errTenants, errBare, errTink); err != nil {
		return err
	}
	var seals, opens []func() error
	for _, s := range []sealer{ours, tenants, bare, tink} {
		if err := s.seal(); err != nil {
			return err
		}
		if opened, err := s.open(); err != nil || !bytes.Equal(opened, plain) {
			return errors.Join(errors.New("a value did not survive sealing"), err)
		}
		seals = append(seals, s.seal)
		opens = append(opens, func() error { _, err := s.open(); return err })
	}
	return errors.Join(b.sealingRows("Seal 1 KiB", seals[0], seals[1], seals[2], seals[3]), b.sealingRows("Open 1 KiB", opens[0], opens[1], opens[2], opens[3]))
}

func (b *bench) sealingRows(work string, ours, tenants, bare, tink func() error) error {
	// A round spans several garbage collections, so that each side pays for its own garbage.
	const rounds, calls = 21, 20_000
	perCall := func(call func() error) func() (time.Duration, error) {
		return func() (time.Duration, error) {
			start := time.Now()
			for range calls {
				if err := call(); err != nil {
					return 0, err
				}
			}
			return time.Since(start) / calls, nil
		}
	}
	took, err := medians(rounds, perCall(ours), perCall(bare), perCall(tink), perCall(tenants))
	if err != nil {
		return err
	}
	allocations := testing.AllocsPerRun(calls, func() { err = ours() })
	b.add(
		row{work, "bare AES-GCM", duration(took[0]), duration(took[1]), within(1.6), false},
		row{work + " under a tenant's key", "bare AES-GCM", duration(took[3]), duration(took[1]), within(2.5), false},
		row{work, "Tink", duration(took[0]), duration(took[2]), target{}, false},
		row{work + ", allocations", "the target", count(allocations), count(1), within(1), false},
	)
	return err
}

func (b *bench) fieldSealer(plain []byte, key engine.RecordKey, tenant string) (sealer, error) {
	in, err := b.newInstance(engine.Config{Schema: sealingSchema(tenant != "")})
	if err != nil {
		return sealer{}, err
	}
	// A tenant's key keeps the subkeys of the last few processes that sealed under it. Opening the values
	// of more than that, in turn, measures the worst case: each open derives its subkey.
	const processes = 8
	var field *engine.Field
	var sealed [processes]engine.Ciphertext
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
	var turn uint
	return sealer{
		seal: func() (err error) { sealed[processes-1], err = field.Seal(b.ctx, key, plain); return err },
		open: func() ([]byte, error) { turn++; return field.Open(b.ctx, key, sealed[turn%processes]) },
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
