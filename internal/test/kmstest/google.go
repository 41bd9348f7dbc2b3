package kmstest

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"net"
	"sync"
	"testing"

	"cloud.google.com/go/kms/apiv1/kmspb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// Google returns a key in a stand-in for Cloud KMS, written from the API's reference.
func Google(t testing.TB) Key { return GoogleBehind(t) }

// GoogleBehind is Google with interceptors, which can change requests and responses.
func GoogleBehind(t testing.TB, interceptors ...grpc.UnaryServerInterceptor) Key {
	t.Helper()
	key := &cryptoKey{name: "projects/test/locations/europe-west2/keyRings/test/cryptoKeys/" + rand.Text()}
	key.rotate(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := grpc.NewServer(grpc.ChainUnaryInterceptor(interceptors...))
	kmspb.RegisterKeyManagementServiceServer(server, key)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	endpoint := "http://" + listener.Addr().String()
	return Key{
		URL: "gcpkms://" + key.name + "?endpoint=" + endpoint, Name: key.name, Endpoint: endpoint,
		Rotate: func() { key.rotate(t) }, Interrupt: key.interrupt, Calls: key.calls.Load,
		Revoke: func() func() {
			key.disable(true)
			return func() { key.disable(false) }
		},
	}
}

// cryptoKey serves one key. A ciphertext is the number of a version, and that version's seal.
type cryptoKey struct {
	kmspb.UnimplementedKeyManagementServiceServer
	gate
	name string

	mu       sync.Mutex
	versions []cipher.AEAD
	disabled bool
}

func (k *cryptoKey) rotate(t testing.TB) {
	secret := make([]byte, 32)
	rand.Read(secret)
	block, err := aes.NewCipher(secret)
	check(t, err)
	version, err := cipher.NewGCMWithRandomNonce(block)
	check(t, err)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.versions = append(k.versions, version)
}

func (k *cryptoKey) disable(disabled bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.disabled = disabled
}

func (k *cryptoKey) usable(name string, intact bool) ([]cipher.AEAD, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case !k.admit():
		return nil, status.Error(codes.Unavailable, "The service is currently unavailable.")
	case name != k.name:
		return nil, status.Errorf(codes.NotFound, "CryptoKey %s not found.", name)
	case !intact:
		return nil, status.Error(codes.InvalidArgument, "The checksum in a field did not match the data in that field.")
	case k.disabled:
		return nil, status.Errorf(codes.FailedPrecondition, "%s is not enabled, current state is: DISABLED.", name)
	}
	return k.versions, nil
}

func (k *cryptoKey) Encrypt(_ context.Context, r *kmspb.EncryptRequest) (*kmspb.EncryptResponse, error) {
	versions, err := k.usable(r.Name, matches(r.Plaintext, r.PlaintextCrc32C) && matches(r.AdditionalAuthenticatedData, r.AdditionalAuthenticatedDataCrc32C))
	if err != nil {
		return nil, err
	}
	primary := len(versions) - 1
	ciphertext := versions[primary].Seal([]byte{byte(primary)}, nil, r.Plaintext, r.AdditionalAuthenticatedData)
	return &kmspb.EncryptResponse{
		Name:       fmt.Sprintf("%s/cryptoKeyVersions/%d", k.name, primary+1),
		Ciphertext: ciphertext, CiphertextCrc32C: crc(ciphertext),
		VerifiedPlaintextCrc32C:                   r.PlaintextCrc32C != nil,
		VerifiedAdditionalAuthenticatedDataCrc32C: r.AdditionalAuthenticatedDataCrc32C != nil,
	}, nil
}

func (k *cryptoKey) Decrypt(_ context.Context, r *kmspb.DecryptRequest) (*kmspb.DecryptResponse, error) {
	versions, err := k.usable(r.Name, matches(r.Ciphertext, r.CiphertextCrc32C) && matches(r.AdditionalAuthenticatedData, r.AdditionalAuthenticatedDataCrc32C))
	if err != nil {
		return nil, err
	}
	if len(r.Ciphertext) > 0 && int(r.Ciphertext[0]) < len(versions) {
		if plain, err := versions[r.Ciphertext[0]].Open(nil, nil, r.Ciphertext[1:], r.AdditionalAuthenticatedData); err == nil {
			return &kmspb.DecryptResponse{Plaintext: plain, PlaintextCrc32C: crc(plain)}, nil
		}
	}
	return nil, status.Error(codes.InvalidArgument, "Decryption failed: the ciphertext is invalid.")
}

func crc(data []byte) *wrapperspb.Int64Value {
	return wrapperspb.Int64(int64(crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))))
}

// matches passes a request with no checksum, as the service does.
func matches(data []byte, sum *wrapperspb.Int64Value) bool {
	return sum == nil || sum.Value == crc(data).Value
}
