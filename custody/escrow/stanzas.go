package escrow

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"filippo.io/age"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/base/limit"
	"github.com/sealdex/sealdex/internal/base/retry"
)

// A copy has two sorts of stanza of its own in the age header. The stock tool passes over both, and
// the header's MAC covers them.
//
//	-> sealdex-escrow v1        the label, as JSON
//	-> sealdex-recovery-key     age's file key, wrapped by one recovery key
const (
	labelStanza    = "sealdex-escrow"
	labelVersion   = "v1"
	recoveryStanza = "sealdex-recovery-key"
)

func (l Label) binding() custody.Binding {
	return custody.Binding{Instance: l.Instance, KeyID: l.KEK, Class: "escrow"}
}

// stanzaWriter is the age recipient that adds those stanzas.
type stanzaWriter struct {
	ctx         context.Context // age's interfaces take none
	label       Label
	keys        []custody.KeyWrapper
	postQuantum bool
}

func (w *stanzaWriter) Wrap(fileKey []byte) ([]*age.Stanza, error) {
	label, err := json.Marshal(w.label)
	if err != nil {
		return nil, err
	}
	stanzas := []*age.Stanza{{Type: labelStanza, Args: []string{labelVersion}, Body: label}}
	for _, key := range w.keys {
		wrapped, err := retry.Call(w.ctx, func(ctx context.Context) ([]byte, error) { return key.Wrap(ctx, fileKey, w.label.binding()) })
		if err != nil {
			return nil, err
		}
		opened, err := unwrap(w.ctx, key, wrapped, w.label)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(opened, fileKey) {
			return nil, base.Errorf(custody.ErrWrongKey, "a recovery key unwraps something other than it wrapped; check the custodian")
		}
		stanzas = append(stanzas, &age.Stanza{Type: recoveryStanza, Body: wrapped})
	}
	return stanzas, nil
}

// WrapWithLabels lets these stanzas, which are symmetric, sit beside either sort of recipient.
func (w *stanzaWriter) WrapWithLabels(fileKey []byte) (stanzas []*age.Stanza, labels []string, err error) {
	if w.postQuantum {
		labels = []string{"postquantum"}
	}
	stanzas, err = w.Wrap(fileKey)
	return stanzas, labels, err
}

// stanzaReader is the age identity that reads them.
type stanzaReader struct {
	ctx  context.Context
	keys []custody.KeyWrapper

	label        Label
	version      []string
	sound        bool
	custodianErr error // a failure that does not mean "not a holder"
}

func (r *stanzaReader) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	at := slices.IndexFunc(stanzas, func(s *age.Stanza) bool { return s.Type == labelStanza })
	if at < 0 || len(stanzas) > 1+maxHolders {
		return nil, errDamaged
	}
	r.version = stanzas[at].Args
	r.sound = json.Unmarshal(stanzas[at].Body, &r.label) == nil &&
		limit.CheckName("instance ID", r.label.Instance) == nil && limit.CheckName("KEK", r.label.KEK) == nil && len(r.label.Holders) > 0
	for _, key := range r.keys {
		for _, s := range stanzas {
			if s.Type != recoveryStanza {
				continue
			}
			fileKey, err := unwrap(r.ctx, key, s.Body, r.label)
			if err == nil {
				return fileKey, nil
			}
			if !errors.Is(err, custody.ErrWrongKey) {
				r.custodianErr = err
			}
		}
	}
	return nil, age.ErrIncorrectIdentity
}

func (r *stanzaReader) labelErr() error {
	switch {
	case len(r.version) > 0 && r.version[0] != labelVersion:
		return base.Errorf(base.ErrNewerFormat, "the escrow copy has format %.10q and this release reads %q; upgrade Sealdex", r.version[0], labelVersion)
	case len(r.version) != 1 || !r.sound:
		return errDamaged
	}
	return nil
}

func unwrap(ctx context.Context, key custody.KeyWrapper, wrapped []byte, l Label) ([]byte, error) {
	return retry.Call(ctx, func(ctx context.Context) ([]byte, error) { return key.Unwrap(ctx, wrapped, l.binding()) })
}
