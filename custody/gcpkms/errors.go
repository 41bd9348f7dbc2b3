package gcpkms

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

var (
	errGarbled = errors.New("a request or response was changed in transit")
	errProxy   = errors.New("a proxy answered in its place")
)

func (w *wrapper) classify(ctx context.Context, err error) error {
	answer := status.Convert(err)
	switch code, message := answer.Code(), answer.Message(); {
	case strings.HasPrefix(message, "unexpected HTTP status code"):
		// gRPC made this status from a proxy's page, which it quotes.
		return adapter.Unreachable(ctx, service, errProxy)
	case strings.Contains(message, "per-RPC creds failed"):
		// gRPC made this status itself, because it could not get a token.
		if reason := tokenRefusal(message); reason != "" {
			return base.Errorf(custody.ErrDenied,
				"Google refused to issue a token for the use of %s (%s); check the service account and any workload identity provider", w.name, reason)
		}
	case code == codes.InvalidArgument && strings.Contains(strings.ToLower(message), "checksum"):
		return adapter.Unreachable(ctx, service, errGarbled)
	case code == codes.InvalidArgument:
		return base.Errorf(custody.ErrWrongKey, "%s did not wrap this key for this place (%s)", w.name, code)
	case code == codes.NotFound:
		return base.Errorf(custody.ErrWrongKey, "%s has no key %s; check the name", service, w.name)
	case code == codes.FailedPrecondition:
		if failure := externalOutage(answer); failure != "" {
			return adapter.Unreachable(ctx, service, fmt.Errorf("the external key manager failed with %s", failure))
		}
		return base.Errorf(custody.ErrDenied, "%s cannot be used (%s); ask its owner to enable it", w.name, message)
	case code == codes.PermissionDenied, code == codes.Unauthenticated:
		return base.Errorf(custody.ErrDenied, "Google refused the use of %s (%s); check the credentials and the key's IAM policy", w.name, message)
	}
	return adapter.Unreachable(ctx, service, err)
}

var (
	// The OAuth endpoints refuse with a code of RFC 6749 or RFC 8693, and the service that
	// impersonates an account with a status, which GKE passes on in words. A proxy's page has none.
	refusedIdentity = regexp.MustCompile(
		`"(invalid_grant|invalid_client|invalid_target|unauthorized_client|access_denied|disabled_client|deleted_client|PERMISSION_DENIED|NOT_FOUND)"` +
			`|IAM returned 40[34]`)
	// invalid_grant is also the answer when the token's issuer is down, when the platform is late
	// with a fresh token, and when this machine's clock is wrong.
	passingFault = regexp.MustCompile(`(?i)error connecting to|is stale|reasonable timeframe`)
)

// tokenRefusal returns the code with which Google refused an identity, or "". It reads the text of
// the credential library's error, since that is all that gRPC keeps.
func tokenRefusal(message string) string {
	if passingFault.MatchString(message) {
		return ""
	}
	return refusedIdentity.FindString(message)
}

// externalOutage returns how an external key manager failed to answer, or "". For such a key,
// FAILED_PRECONDITION has a second violation, whose type says what came of the call to the manager.
func externalOutage(answer *status.Status) string {
	for _, detail := range answer.Details() {
		failure, ok := detail.(*errdetails.PreconditionFailure)
		if !ok || len(failure.Violations) < 2 {
			continue
		}
		outcome := failure.Violations[1].GetType()
		// A host that cannot be found shares its type with a key that has been removed.
		removed := outcome == "EXTERNAL_NOT_FOUND" && !strings.Contains(answer.Message(), "Could not query")
		if outcome != "EXTERNAL_PERMISSION_DENIED" && !removed {
			return outcome
		}
	}
	return ""
}
