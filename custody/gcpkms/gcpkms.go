// Package gcpkms keeps a KEK in Google Cloud KMS, as a symmetric encryption key.
//
// It needs the role roles/cloudkms.cryptoKeyEncrypterDecrypter on the key. The binding is the
// additional authenticated data, and CRC32C checksums guard every request and response.
package gcpkms

import (
	"context"
	"hash/crc32"
	"regexp"
	"strings"

	kms "cloud.google.com/go/kms/apiv1"
	"cloud.google.com/go/kms/apiv1/kmspb"
	"github.com/googleapis/gax-go/v2"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

const service = "Google Cloud KMS"

// The console copies a version's name. The KEK is the key, whose versions come and go.
var keyName = regexp.MustCompile(
	`^(projects/[a-z0-9.:-]{1,100}/locations/[a-z0-9-]{1,63}/keyRings/[\w-]{1,63}/cryptoKeys/[\w-]{1,63})(/cryptoKeyVersions/\d+)?$`)

// once leaves retrying to the engine. The client would go on for a minute.
var once = gax.WithRetry(func() gax.Retryer { return nil })

type wrapper struct {
	name   string
	client *adapter.Lazy[kms.KeyManagementClient]
	owned  bool
}

// New returns the KEK "projects/P/locations/L/keyRings/R/cryptoKeys/K", reached through the host's
// client, which it never closes.
func New(client *kms.KeyManagementClient, name string) (custody.KeyWrapper, error) {
	if client == nil {
		return nil, base.Errorf(base.ErrInvalid, "the Google Cloud KMS client is nil; make one with kms.NewKeyManagementClient")
	}
	return newWrapper(name, false, func(context.Context) (*kms.KeyManagementClient, error) { return client, nil })
}

func newWrapper(name string, owned bool, connect func(context.Context) (*kms.KeyManagementClient, error)) (custody.KeyWrapper, error) {
	parts := keyName.FindStringSubmatch(name)
	if parts == nil {
		return nil, base.Errorf(base.ErrInvalid, "that is not the name of a Google Cloud KMS key; write projects/P/locations/L/keyRings/R/cryptoKeys/K")
	}
	return &wrapper{name: parts[1], client: adapter.NewLazy(connect), owned: owned}, nil
}

func (w *wrapper) ID(ctx context.Context) (string, error) { return "gcpkms:" + w.name, ctx.Err() }

func (w *wrapper) Wrap(ctx context.Context, secret []byte, b custody.Binding) ([]byte, error) {
	client, err := w.client.Get(ctx)
	if err != nil {
		return nil, err
	}
	out, err := client.Encrypt(ctx, &kmspb.EncryptRequest{
		Name:      w.name,
		Plaintext: secret, PlaintextCrc32C: checksum(secret),
		AdditionalAuthenticatedData: b.Bytes(), AdditionalAuthenticatedDataCrc32C: checksum(b.Bytes()),
	}, once)
	if err != nil {
		return nil, w.classify(ctx, err)
	}
	if !out.VerifiedPlaintextCrc32C || !out.VerifiedAdditionalAuthenticatedDataCrc32C ||
		!intact(out.Ciphertext, out.CiphertextCrc32C) || !strings.HasPrefix(out.Name, w.name+"/cryptoKeyVersions/") {
		return nil, adapter.Unreachable(ctx, service, errGarbled)
	}
	return out.Ciphertext, nil
}

func (w *wrapper) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	client, err := w.client.Get(ctx)
	if err != nil {
		return nil, err
	}
	out, err := client.Decrypt(ctx, &kmspb.DecryptRequest{
		Name:       w.name,
		Ciphertext: wrapped, CiphertextCrc32C: checksum(wrapped),
		AdditionalAuthenticatedData: b.Bytes(), AdditionalAuthenticatedDataCrc32C: checksum(b.Bytes()),
	}, once)
	if err != nil {
		return nil, w.classify(ctx, err)
	}
	if !intact(out.Plaintext, out.PlaintextCrc32C) {
		return nil, adapter.Unreachable(ctx, service, errGarbled)
	}
	return out.Plaintext, nil
}

func (w *wrapper) Close() error {
	client := w.client.Take()
	if client != nil && w.owned {
		return client.Close()
	}
	return nil
}

func checksum(data []byte) *wrapperspb.Int64Value {
	return wrapperspb.Int64(int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))))
}

func intact(data []byte, sum *wrapperspb.Int64Value) bool {
	return len(data) > 0 && sum != nil && sum.Value == checksum(data).Value
}
