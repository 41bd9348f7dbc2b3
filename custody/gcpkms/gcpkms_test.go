package gcpkms_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	kms "cloud.google.com/go/kms/apiv1"
	"cloud.google.com/go/kms/apiv1/kmspb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/gcpkms"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func TestMain(m *testing.M) { os.Exit(kmstest.Main(m.Run)) }

var place = custody.Binding{Instance: "acme", KeyID: "k1", Class: "content"}

func TestContractOnTheStandIn(t *testing.T) { kmstest.Conform(t, kmstest.Google) }

func TestContractOnTheRealService(t *testing.T) { kmstest.Real(t, "SEALDEX_TEST_GCPKMS") }

func roundTrip(ctx context.Context, w custody.KeyWrapper) error {
	wrapped, err := w.Wrap(ctx, []byte("key"), place)
	if err == nil {
		_, err = w.Unwrap(ctx, wrapped, place)
	}
	return err
}

// on changes each message of one type, on its way in or out.
func on[M any](change func(*M)) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		if m, ok := request.(*M); ok {
			change(m)
		}
		response, err := handle(ctx, request)
		if m, ok := response.(*M); ok && err == nil {
			change(m)
		}
		return response, err
	}
}

func TestDamageInTransitIsAnOutage(t *testing.T) {
	for name, damage := range map[string]grpc.UnaryServerInterceptor{
		"plaintext sent":      on(func(m *kmspb.EncryptRequest) { m.Plaintext[0]++ }),
		"binding sent":        on(func(m *kmspb.EncryptRequest) { m.AdditionalAuthenticatedData[0]++ }),
		"plaintext sum lost":  on(func(m *kmspb.EncryptRequest) { m.PlaintextCrc32C = nil }),
		"binding sum lost":    on(func(m *kmspb.EncryptRequest) { m.AdditionalAuthenticatedDataCrc32C = nil }),
		"ciphertext received": on(func(m *kmspb.EncryptResponse) { m.Ciphertext[5]++ }),
		"another key answers": on(func(m *kmspb.EncryptResponse) {
			m.Name = strings.Replace(m.Name, "/cryptoKeyVersions", "2/cryptoKeyVersions", 1)
		}),
		"ciphertext sent":       on(func(m *kmspb.DecryptRequest) { m.Ciphertext[5]++ }),
		"binding sent to open":  on(func(m *kmspb.DecryptRequest) { m.AdditionalAuthenticatedData[0]++ }),
		"plaintext received":    on(func(m *kmspb.DecryptResponse) { m.Plaintext[0]++ }),
		"received sum left out": on(func(m *kmspb.DecryptResponse) { m.PlaintextCrc32C = nil }),
	} {
		if err := roundTrip(t.Context(), kmstest.GoogleBehind(t, damage).Open(t)); !errors.Is(err, custody.ErrUnavailable) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestErrorsAreSortedByCodeAndNotRetried(t *testing.T) {
	for code, want := range map[codes.Code]error{
		codes.Unavailable:        custody.ErrUnavailable,
		codes.DeadlineExceeded:   custody.ErrUnavailable,
		codes.ResourceExhausted:  custody.ErrUnavailable,
		codes.Internal:           custody.ErrUnavailable,
		codes.PermissionDenied:   custody.ErrDenied,
		codes.Unauthenticated:    custody.ErrDenied,
		codes.FailedPrecondition: custody.ErrDenied,
		codes.NotFound:           custody.ErrWrongKey,
		codes.InvalidArgument:    custody.ErrWrongKey,
	} {
		key := kmstest.GoogleBehind(t, func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			_, _ = handle(ctx, request) // which counts the call
			return nil, status.Error(code, "no")
		})
		if err := roundTrip(t.Context(), key.Open(t)); !errors.Is(err, want) || key.Calls() != 1 {
			t.Errorf("%s: %v after %d calls", code, err, key.Calls())
		}
	}
}

func hostClient(t *testing.T, key kmstest.Key, options ...grpc.DialOption) *kms.KeyManagementClient {
	conn, err := grpc.NewClient(strings.TrimPrefix(key.Endpoint, "http://"), append(options, grpc.WithTransportCredentials(insecure.NewCredentials()))...)
	if err != nil {
		t.Fatal(err)
	}
	client, err := kms.NewKeyManagementClient(t.Context(), option.WithGRPCConn(conn))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func TestTheHostsClientStaysOpen(t *testing.T) {
	key := kmstest.Google(t)
	w, err := gcpkms.New(hostClient(t, key), key.Name+"/cryptoKeyVersions/3")
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(roundTrip(t.Context(), w), custody.Close(w), roundTrip(t.Context(), w)); err != nil {
		t.Error(err)
	}
}

type noToken struct{}

func (noToken) RequireTransportSecurity() bool { return false }

func (noToken) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return nil, errors.New("the token service is down")
}

// gRPC reports this as Unauthenticated, which would otherwise lock an engine.
func TestFailingToGetATokenIsAnOutage(t *testing.T) {
	key := kmstest.Google(t)
	w, err := gcpkms.New(hostClient(t, key, grpc.WithPerRPCCredentials(noToken{})), key.Name)
	if err != nil {
		t.Fatal(err)
	}
	if err := roundTrip(t.Context(), w); !errors.Is(err, custody.ErrUnavailable) || errors.Is(err, custody.ErrDenied) {
		t.Errorf("got %v", err)
	}
}

// gRPC turns a proxy's 401 and 403 into the codes of a refusal.
func TestAProxysRefusalIsAnOutage(t *testing.T) {
	for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden} {
		proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "a proxy's page", code)
		}))
		proxy.Config.Protocols = new(http.Protocols)
		proxy.Config.Protocols.SetUnencryptedHTTP2(true)
		proxy.Start()
		t.Cleanup(proxy.Close)
		key := kmstest.Key{URL: "gcpkms://projects/p/locations/l/keyRings/r/cryptoKeys/k?endpoint=" + proxy.URL}
		if err := roundTrip(t.Context(), key.Open(t)); !errors.Is(err, custody.ErrUnavailable) || strings.Contains(err.Error(), "page") {
			t.Errorf("%d: %v", code, err)
		}
	}
}
