package awskms

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"

	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

// identity is the roles that a URL assumes, in order. With neither, the SDK's chain is used as it is.
type identity struct {
	tokenRole string // assumed with token
	token     adapter.Token

	role       string // assumed as tokenRole, or else with the SDK's chain
	externalID string
}

func identityOf(settings url.Values, token adapter.Token) (identity, error) {
	id := identity{tokenRole: settings.Get("token_role"), token: token, role: settings.Get("role"), externalID: settings.Get("external_id")}
	if settings.Has("token_file") {
		id.token = adapter.TokenFile(settings.Get("token_file"))
	}
	switch {
	case id.role == "" && (settings.Has("token_file") || settings.Has("external_id") || settings.Has("token_role")):
		return id, base.Errorf(base.ErrInvalid, "token_file, token_role and external_id are for assuming a role; add role=ARN")
	case id.tokenRole != "" && id.token == nil:
		return id, base.Errorf(base.ErrInvalid, "token_role is assumed with an OIDC token; add token_file=PATH")
	case id.tokenRole != "" || id.token == nil:
		return id, nil
	case id.externalID != "":
		return id, base.Errorf(base.ErrInvalid,
			"STS takes no external_id with an OIDC token; add token_role=ARN, a role of your own that the token assumes first, or leave out external_id")
	}
	return identity{tokenRole: id.role, token: id.token}, nil
}

func (id identity) credentials(cfg aws.Config) aws.CredentialsProvider {
	if id.tokenRole != "" {
		cfg.Credentials = aws.NewCredentialsCache(webIdentity{sts.NewFromConfig(cfg), id.tokenRole, id.token})
	}
	if id.role == "" {
		return cfg.Credentials
	}
	return aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), id.role, func(o *stscreds.AssumeRoleOptions) {
		if id.externalID != "" {
			o.ExternalID = &id.externalID
		}
	}))
}

// webIdentity is the SDK's provider with a context for fetching the token.
type webIdentity struct {
	client *sts.Client
	role   string
	token  adapter.Token
}

func (w webIdentity) Retrieve(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := endWithCaller(ctx)
	defer cancel()
	token, err := w.token(ctx)
	if err != nil {
		return aws.Credentials{}, err
	}
	return stscreds.NewWebIdentityRoleProvider(w.client, w.role, fetchedToken(token)).Retrieve(ctx)
}

type fetchedToken []byte

func (t fetchedToken) GetIdentityToken() ([]byte, error) { return t, nil }

// The SDK's credential cache lets one caller fetch credentials while the others wait, and gives the
// fetch a context that keeps the caller's values but never ends. So an STS call that gets no answer
// would block every later call. We put the caller's own context among its values, and end the fetch
// with it.
type callerKey struct{}

// callTimeout bounds a call whose caller has no deadline.
const callTimeout = 10 * time.Second

func endWithCaller(ctx context.Context) (context.Context, context.CancelFunc) {
	caller, nested := ctx.Value(callerKey{}).(context.Context)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	if nested {
		context.AfterFunc(caller, cancel)
	}
	return context.WithValue(ctx, callerKey{}, ctx), cancel
}

// keepDeadlines applies endWithCaller to every call of every client, those that the SDK's default
// chain makes for itself included.
func keepDeadlines(stack *middleware.Stack) error {
	return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("sealdex.KeepDeadlines", func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		ctx, cancel := endWithCaller(ctx)
		defer cancel()
		out, metadata, err := next.HandleInitialize(ctx, in)
		if errors.Is(err, context.Canceled) && ctx.Err() == nil {
			// This call waited on the fetch of another caller, who has given up.
			return next.HandleInitialize(ctx, in)
		}
		return out, metadata, err
	}), middleware.Before)
}
