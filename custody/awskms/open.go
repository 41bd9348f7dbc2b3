package awskms

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"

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
//	token_role   a role for the token to assume first, and which then assumes the role
func Open(ctx context.Context, url string) (custody.KeyWrapper, error) {
	return WithToken(nil)(ctx, url)
}

// WithToken returns an [Open] that calls token for an OIDC token whenever it assumes the role of a
// URL that has no token_file.
func WithToken(token func(context.Context) (string, error)) custody.Opener {
	return func(_ context.Context, url string) (custody.KeyWrapper, error) {
		key, settings, err := adapter.ParseURL(url, "awskms", "region", "profile", "endpoint", "role", "external_id", "token_file", "token_role")
		if err != nil {
			return nil, err
		}
		if _, err := adapter.Endpoint(settings); err != nil {
			return nil, err
		}
		id, err := identityOf(settings, token)
		if err != nil {
			return nil, err
		}
		return newWrapper(key, func(ctx context.Context) (*kms.Client, error) { return connect(ctx, key, settings, id) })
	}
}

func connect(ctx context.Context, key string, settings url.Values, id identity) (*kms.Client, error) {
	name, _ := arn.Parse(key) // zero for a bare ID or alias
	// Calls are rare, and a connection that is not kept needs no closing.
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.DisableKeepAlives = true })
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(cmp.Or(name.Region, settings.Get("region"))),
		config.WithSharedConfigProfile(settings.Get("profile")),
		config.WithHTTPClient(transport),
		config.WithRetryMaxAttempts(1),
		config.WithAPIOptions([]func(*middleware.Stack) error{keepDeadlines}),
		config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, base.Errorf(base.ErrInvalid, "the AWS configuration does not load (%w); correct it", err)
	}
	if cfg.Region == "" {
		return nil, base.Errorf(base.ErrInvalid, "the key's region is unknown; name the key by its ARN, add ?region=, or set AWS_REGION")
	}
	cfg.Credentials = id.credentials(cfg)
	return kms.NewFromConfig(cfg, func(o *kms.Options) {
		if endpoint := settings.Get("endpoint"); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	}), nil
}
