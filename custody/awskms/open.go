package awskms

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

// Open returns the KEK of "awskms:///ARN" or "awskms:///alias/NAME". It uses the SDK's default
// credential chain and its variables, such as AWS_REGION and AWS_WEB_IDENTITY_TOKEN_FILE. The URL
// takes these settings:
//
//	region       where the key is, when an ARN does not say
//	profile      a profile of the shared configuration
//	endpoint     the service's address
//	role         the ARN of a role to assume
//	external_id  what that role demands of a third party
//	token_file   a file with an OIDC token, with which to assume the role
func Open(ctx context.Context, url string) (custody.KeyWrapper, error) {
	return WithToken(nil)(ctx, url)
}

// WithToken returns an [Open] that calls token for an OIDC token whenever it assumes the role of a
// URL that has no token_file.
func WithToken(token func(context.Context) (string, error)) custody.Opener {
	return func(_ context.Context, url string) (custody.KeyWrapper, error) {
		key, settings, err := adapter.ParseURL(url, "awskms", "region", "profile", "endpoint", "role", "external_id", "token_file")
		if err != nil {
			return nil, err
		}
		if _, err := adapter.Endpoint(settings); err != nil {
			return nil, err
		}
		if settings.Get("role") == "" && (settings.Has("token_file") || settings.Has("external_id")) {
			return nil, base.Errorf(base.ErrInvalid, "token_file and external_id are for assuming a role; add role=ARN")
		}
		token := token
		if settings.Has("token_file") {
			token = adapter.TokenFile(settings.Get("token_file"))
		}
		return newWrapper(key, func(ctx context.Context) (*kms.Client, error) { return connect(ctx, key, settings, token) })
	}
}

func connect(ctx context.Context, key string, settings url.Values, token adapter.Token) (*kms.Client, error) {
	name, _ := arn.Parse(key) // zero for a bare ID or alias
	// Calls are rare, and a connection that is not kept needs no closing.
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.DisableKeepAlives = true })
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(cmp.Or(name.Region, settings.Get("region"))),
		config.WithSharedConfigProfile(settings.Get("profile")),
		config.WithHTTPClient(transport),
		config.WithRetryMaxAttempts(1),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, base.Errorf(base.ErrInvalid, "the AWS configuration does not load (%w); correct it", err)
	}
	if cfg.Region == "" {
		return nil, base.Errorf(base.ErrInvalid, "the key's region is unknown; name the key by its ARN, add ?region=, or set AWS_REGION")
	}

	switch role := settings.Get("role"); {
	case role != "" && token != nil:
		cfg.Credentials = aws.NewCredentialsCache(webIdentity{sts.NewFromConfig(cfg), role, token})
	case role != "":
		cfg.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), role, func(o *stscreds.AssumeRoleOptions) {
			if id := settings.Get("external_id"); id != "" {
				o.ExternalID = &id
			}
		}))
	}
	return kms.NewFromConfig(cfg, func(o *kms.Options) {
		if endpoint := settings.Get("endpoint"); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	}), nil
}

// webIdentity is the SDK's provider with a context for fetching the token.
type webIdentity struct {
	client *sts.Client
	role   string
	token  adapter.Token
}

// exchangeTimeout is needed because the SDK's cache hides the caller's deadline from its provider.
const exchangeTimeout = 10 * time.Second

func (w webIdentity) Retrieve(ctx context.Context) (aws.Credentials, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	token, err := w.token(ctx)
	if err != nil {
		return aws.Credentials{}, err
	}
	return stscreds.NewWebIdentityRoleProvider(w.client, w.role, fetchedToken(token)).Retrieve(ctx)
}

type fetchedToken []byte

func (t fetchedToken) GetIdentityToken() ([]byte, error) { return t, nil }
