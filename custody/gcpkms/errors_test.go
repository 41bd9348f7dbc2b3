package gcpkms_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials/externalaccount"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/gcpkms"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

// bearer gives gRPC the tokens of Google's own library, as its client does over TLS.
type bearer struct{ auth.TokenProvider }

func (bearer) RequireTransportSecurity() bool { return false }

func (b bearer) GetRequestMetadata(ctx context.Context, _ ...string) (map[string]string, error) {
	token, err := b.Token(ctx)
	if err != nil {
		return nil, err
	}
	return map[string]string{"authorization": "Bearer " + token.Value}, nil
}

func TestARefusalToIssueATokenIsToldFromAnOutage(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		t.Fatal(err)
	}
	accountKey := func(url string) (auth.TokenProvider, error) {
		return auth.New2LOTokenProvider(&auth.Options2LO{
			Email: "app@example.com", TokenURL: url,
			PrivateKey: pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(private)}),
		})
	}
	exchange := func(tokenURL, impersonationURL string) (auth.TokenProvider, error) {
		return externalaccount.NewCredentials(&externalaccount.Options{
			Audience: "//iam.googleapis.com/projects/1", SubjectTokenType: "urn:ietf:params:oauth:token-type:jwt",
			CredentialSource: &externalaccount.CredentialSource{File: kmstest.File(t, "token")},
			TokenURL:         tokenURL, ServiceAccountImpersonationURL: impersonationURL,
		})
	}
	federation := func(url string) (auth.TokenProvider, error) { return exchange(url, "") }
	impersonation := func(url string) (auth.TokenProvider, error) { return exchange(url+"/granted", url) }

	for _, answer := range []struct {
		from   func(url string) (auth.TokenProvider, error)
		status int
		body   string
		want   error
	}{
		{accountKey, 400, `{"error":"invalid_grant","error_description":"Invalid JWT Signature."}`, custody.ErrDenied},
		{federation, 400, `{"error":"invalid_target","error_description":"The pool or provider is disabled or deleted."}`, custody.ErrDenied},
		{federation, 400, `{"error":"unauthorized_client","error_description":"The given credential is rejected by the attribute condition."}`, custody.ErrDenied},
		{impersonation, 403, `{"error":{"code":403,"status":"PERMISSION_DENIED"}}`, custody.ErrDenied},
		{accountKey, 403, `Unable to generate access token; IAM returned 403 Forbidden`, custody.ErrDenied},
		{accountKey, 400, `{"error":"invalid_grant","error_description":"Token must be a short-lived token and in a reasonable timeframe."}`, custody.ErrUnavailable},
		{federation, 400, `{"error":"invalid_grant","error_description":"Error connecting to the given credential's issuer."}`, custody.ErrUnavailable},
		{federation, 400, `{"error":"invalid_grant","error_description":"ID Token issued at 1 is stale to sign-in."}`, custody.ErrUnavailable},
		{federation, 429, `{"error":"quota_exceeded"}`, custody.ErrUnavailable},
		{federation, 403, `<html>a firewall's page</html>`, custody.ErrUnavailable},
		{impersonation, 503, `{"error":{"code":503,"status":"UNAVAILABLE"}}`, custody.ErrUnavailable},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/granted" {
				fmt.Fprint(w, `{"access_token":"federated","token_type":"Bearer","expires_in":3600}`)
				return
			}
			http.Error(w, answer.body, answer.status)
		}))
		t.Cleanup(server.Close)
		tokens, err := answer.from(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		key := kmstest.Google(t)
		w, err := gcpkms.New(hostClient(t, key, grpc.WithPerRPCCredentials(bearer{tokens})), key.Name)
		if err != nil {
			t.Fatal(err)
		}
		if err := roundTrip(t.Context(), w); !errors.Is(err, answer.want) {
			t.Errorf("%s: got %v, want %v", answer.body, err, answer.want)
		}
	}
}

func TestAnExternalKeyManagersRefusalIsToldFromItsOutage(t *testing.T) {
	for _, answer := range []struct {
		outcome, message string
		want             error
	}{
		{"EXTERNAL_PERMISSION_DENIED", "Permission was denied when accessing the key.", custody.ErrDenied},
		{"EXTERNAL_NOT_FOUND", "Could not find a key.", custody.ErrDenied},
		{"EXTERNAL_NOT_FOUND", "Could not query EKM host.", custody.ErrUnavailable},
		{"ANY_OTHER_OUTCOME", "The key could not be reached.", custody.ErrUnavailable},
	} {
		failure, err := status.New(codes.FailedPrecondition, answer.message).WithDetails(&errdetails.PreconditionFailure{
			Violations: []*errdetails.PreconditionFailure_Violation{{Type: "THE_KEYS_STATE"}, {Type: answer.outcome}},
		})
		if err != nil {
			t.Fatal(err)
		}
		key := kmstest.GoogleBehind(t, func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
			return nil, failure.Err()
		})
		if err := roundTrip(t.Context(), key.Open(t)); !errors.Is(err, answer.want) {
			t.Errorf("%s (%s): got %v, want %v", answer.outcome, answer.message, err, answer.want)
		}
	}
}
