// Package escrow makes and opens recovery copies of a KEK that is kept in the environment.
//
// A copy is an armoured age file whose content is the secret in base64, so `age --decrypt` turns it
// back into a KEK file. Any one of its holders can open it alone: an offline age identity, or a
// recovery key at a custodian. Nothing here needs a database.
package escrow

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"strings"
	"time"

	"filippo.io/age"
	"filippo.io/age/armor"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/env"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/base/retry"
)

// MaxSize is the length in bytes of the largest copy.
const MaxSize = 1 << 20

const maxHolders = 32

// Label says what a copy is of. Anyone can read it, and opening the copy authenticates it.
type Label struct {
	Instance string `json:"instance"`
	// KEK is the secret's ID, which is a fingerprint.
	KEK string `json:"kek"`
	// Holders are the age recipients, and the IDs of the recovery keys.
	Holders []string  `json:"holders"`
	Created time.Time `json:"created"`
}

// Holders are those who can open a copy.
type Holders struct {
	// Recipients are age public keys, "age1...".
	Recipients []string
	// RecoveryKeys must allow both wrapping and unwrapping, since each wrap is tried once.
	RecoveryKeys []custody.KeyWrapper
}

// Create returns a copy of an instance's KEK.
func Create(ctx context.Context, kek *env.KEK, instance string, to Holders) ([]byte, error) {
	if err := limit.CheckName("instance ID", instance); err != nil {
		return nil, err
	}
	if n := len(to.Recipients) + len(to.RecoveryKeys); kek == nil || n == 0 || n > maxHolders {
		return nil, base.Errorf(base.ErrInvalid, "a copy takes a KEK and from 1 to %d holders; name an age recipient or a recovery key", maxHolders)
	}
	id, err := kek.ID(ctx)
	if err != nil {
		return nil, err
	}
	own := &stanzaWriter{
		ctx: ctx, keys: to.RecoveryKeys,
		label: Label{Instance: instance, KEK: id, Created: time.Now().UTC().Truncate(time.Second)},
	}
	recipients := []age.Recipient{own}
	for i, text := range to.Recipients {
		text = strings.TrimSpace(text)
		parsed, err := age.ParseRecipients(strings.NewReader(text))
		if err != nil || len(parsed) != 1 || !strings.HasPrefix(text, "age1") || strings.ContainsRune(text, '\n') {
			return nil, base.Errorf(base.ErrInvalid, "recipient %d is not an age public key; give the age1... that `age-keygen -y` prints", i+1)
		}
		_, hybrid := parsed[0].(*age.HybridRecipient)
		if i > 0 && hybrid != own.postQuantum {
			return nil, base.Errorf(base.ErrInvalid, "post-quantum and classic recipients cannot share a copy; make one for each sort")
		}
		own.postQuantum = hybrid
		own.label.Holders = append(own.label.Holders, text)
		recipients = append(recipients, parsed[0])
	}
	for _, key := range to.RecoveryKeys {
		holder, err := retry.Call(ctx, key.ID)
		if err != nil {
			return nil, err
		}
		if strings.Contains(holder, id) {
			return nil, base.Errorf(base.ErrInvalid, "a KEK cannot hold its own copy; name another recovery key")
		}
		own.label.Holders = append(own.label.Holders, holder)
	}
	return seal(ctx, kek, recipients)
}

func seal(ctx context.Context, kek *env.KEK, recipients []age.Recipient) ([]byte, error) {
	secret, err := kek.Secret(ctx)
	if err != nil {
		return nil, err
	}
	defer clear(secret)
	var file bytes.Buffer
	armoured := armor.NewWriter(&file)
	content, err := age.Encrypt(armoured, recipients...)
	if err != nil {
		return nil, err
	}
	_, err = io.WriteString(content, base64.StdEncoding.EncodeToString(secret)+"\n")
	if err := errors.Join(err, content.Close(), armoured.Close()); err != nil {
		return nil, err
	}
	return file.Bytes(), nil
}

// Inspect returns a copy's label without opening it, and so without vouching for it.
func Inspect(file []byte) (Label, error) {
	own := &stanzaReader{ctx: context.Background()}
	_, _ = decrypt(file, own) // fails, having no key
	return own.label, own.labelErr()
}

// Keys are what a holder opens a copy with. One that fits is enough.
type Keys struct {
	// Identities is the text of an age identity file, "AGE-SECRET-KEY-1...".
	Identities   string
	RecoveryKeys []custody.KeyWrapper
}

// Recover opens a copy, and checks that the secret inside has the label's fingerprint. It fails
// with [custody.ErrWrongKey] when none of the keys is a holder's.
func Recover(ctx context.Context, file []byte, with Keys) (*env.KEK, Label, error) {
	label, err := Inspect(file)
	if err != nil {
		return nil, Label{}, err
	}
	var identities []age.Identity
	if with.Identities != "" {
		if identities, err = age.ParseIdentities(strings.NewReader(strings.TrimPrefix(with.Identities, bom))); err != nil {
			return nil, Label{}, base.Errorf(base.ErrInvalid, "the identity is not what age-keygen writes; if it has a passphrase, decrypt it with age first")
		}
	}
	own := &stanzaReader{ctx: ctx, keys: with.RecoveryKeys}
	content, err := decrypt(file, append(identities, own)...)
	defer clear(content)
	if _, unmatched := errors.AsType[*age.NoIdentityMatchError](err); unmatched {
		if own.custodianErr != nil {
			return nil, Label{}, own.custodianErr
		}
		return nil, Label{}, base.Errorf(custody.ErrWrongKey, "none of the keys given opens the copy; its holders are %.70q", label.Holders)
	}
	if err != nil {
		return nil, Label{}, errDamaged
	}
	kek, err := env.Parse(string(content))
	if err != nil {
		return nil, Label{}, errDamaged
	}
	id, err := kek.ID(ctx)
	if err != nil {
		return nil, Label{}, err
	}
	if id != label.KEK {
		return nil, Label{}, errDamaged
	}
	return kek, label, nil
}

// The errors of package age are not passed on: they quote the input, which may be a secret.
var errDamaged = base.Errorf(base.ErrCorrupt, "this is not an escrow copy, or it has been changed; use another copy")

const bom = "\uFEFF"

func decrypt(file []byte, identities ...age.Identity) ([]byte, error) {
	if len(file) > MaxSize {
		return nil, errDamaged
	}
	content, err := age.Decrypt(armor.NewReader(bytes.NewReader(bytes.TrimPrefix(file, []byte(bom)))), identities...)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(content)
}
