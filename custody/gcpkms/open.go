package gcpkms

import (
	"cmp"
	"context"
	"net"
	"net/url"

	"cloud.google.com/go/auth/credentials/externalaccount"
	kms "cloud.google.com/go/kms/apiv1"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

// Open returns the KEK of "gcpkms://projects/P/locations/L/keyRings/R/cryptoKeys/K". It uses
// Application Default Credentials. The URL takes these settings:
//
//	endpoint         the service's address; with http:// there is no TLS and no credential
//	audience         a workload identity provider, "//iam.googleapis.com/projects/..."
//	token_file       a file with an OIDC token for that provider
//	service_account  the address of a service account for that identity to impersonate
func Open(ctx context.Context, url string) (custody.KeyWrapper, error) {
	return WithToken(nil)(ctx, url)
}

// WithToken returns an [Open] that calls token for an OIDC token whenever it needs one for a URL
// that has an audience and no token_file.
func WithToken(token func(context.Context) (string, error)) custody.Opener {
	return func(_ context.Context, url string) (custody.KeyWrapper, error) {
		name, settings, err := adapter.ParseURL(url, "gcpkms", "endpoint", "audience", "token_file", "service_account")
		if err != nil {
			return nil, err
		}
		endpoint, err := adapter.Endpoint(settings)
		if err != nil {
			return nil, err
		}
		identity, err := federation(settings, token)
		if err != nil {
			return nil, err
		}
		if endpoint != nil && endpoint.Scheme == "http" {
			if identity != nil {
				return nil, base.Errorf(base.ErrInvalid, "a credential is never sent without TLS; use an https endpoint")
			}
			return newWrapper(name, true, func(ctx context.Context) (*kms.KeyManagementClient, error) { return connectPlain(ctx, endpoint) })
		}
		return newWrapper(name, true, func(ctx context.Context) (*kms.KeyManagementClient, error) { return connect(ctx, endpoint, identity) })
	}
}

// federation returns the workload identity that the settings describe, or nil.
func federation(settings url.Values, token adapter.Token) (*externalaccount.Options, error) {
	if !settings.Has("audience") && !settings.Has("token_file") && !settings.Has("service_account") {
		return nil, nil
	}
	if settings.Has("token_file") {
		token = adapter.TokenFile(settings.Get("token_file"))
	}
	if settings.Get("audience") == "" || token == nil {
		return nil, base.Errorf(base.ErrInvalid, "workload identity takes an audience and a token; give both audience and token_file")
	}
	identity := &externalaccount.Options{
		Audience:             settings.Get("audience"),
		SubjectTokenType:     "urn:ietf:params:oauth:token-type:jwt",
		SubjectTokenProvider: subjectToken(token),
		Scopes:               kms.DefaultAuthScopes(),
	}
	if account := settings.Get("service_account"); account != "" {
		identity.ServiceAccountImpersonationURL =
			"https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" + url.PathEscape(account) + ":generateAccessToken"
	}
	return identity, nil
}

type subjectToken adapter.Token

func (t subjectToken) SubjectToken(ctx context.Context, _ *externalaccount.RequestOptions) (string, error) {
	return t(ctx)
}

func connect(ctx context.Context, endpoint *url.URL, identity *externalaccount.Options) (*kms.KeyManagementClient, error) {
	var options []option.ClientOption
	if endpoint != nil {
		options = append(options, option.WithEndpoint(net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "443"))))
	}
	if identity != nil {
		credentials, err := externalaccount.NewCredentials(identity)
		if err != nil {
			return nil, base.Errorf(base.ErrInvalid, "the workload identity is not usable (%w); check the audience", err)
		}
		options = append(options, option.WithAuthCredentials(credentials))
	}
	// The client outlives this call, and refreshes its token under the context that made it.
	client, err := kms.NewKeyManagementClient(context.WithoutCancel(ctx), options...)
	if err != nil {
		return nil, adapter.Unreachable(ctx, service, err)
	}
	return client, nil
}

// connectPlain brings its own connection, which is what stops the SDK looking for credentials.
func connectPlain(ctx context.Context, endpoint *url.URL) (*kms.KeyManagementClient, error) {
	address := net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "80"))
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, adapter.Unreachable(ctx, service, err)
	}
	client, err := kms.NewKeyManagementClient(ctx, option.WithGRPCConn(conn))
	if err != nil {
		conn.Close()
		return nil, adapter.Unreachable(ctx, service, err)
	}
	return client, nil
}
