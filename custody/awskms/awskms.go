// Package awskms keeps a KEK in AWS Key Management Service, as a symmetric encryption key.
//
// It needs kms:Encrypt and kms:Decrypt, and kms:DescribeKey unless the key is named by its ARN.
// Each call carries the encryption context sealdex:binding, sealdex:instance, sealdex:key and
// sealdex:class, which CloudTrail shows and a key policy can test.
package awskms

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/smithy-go"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/internal/adapter"
	"github.com/sealdex/sealdex/internal/base"
)

// maxCiphertext is the service's limit.
const maxCiphertext = 6144

var keyName = regexp.MustCompile(`^(arn:aws[a-z-]*:kms:[a-z0-9-]+:\d{12}:(key/` + keyID + `|` + alias + `)|` + alias + `|` + keyID + `)$`)

const (
	keyID = `([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|mrk-[0-9a-f]{32})`
	alias = `alias/[A-Za-z0-9/_-]{1,250}`
)

type wrapper struct {
	key *adapter.Lazy[resolved]
}

// resolved pins a key by its ARN, so that re-pointing an alias cannot change it under a process.
type resolved struct {
	client *kms.Client
	arn    arn.ARN
}

// New returns the KEK with the given ARN, key ID or "alias/NAME", reached through the host's client.
func New(client *kms.Client, key string) (custody.KeyWrapper, error) {
	if client == nil {
		return nil, base.Errorf(base.ErrInvalid, "the AWS KMS client is nil; make one with kms.NewFromConfig")
	}
	return newWrapper(key, func(context.Context) (*kms.Client, error) { return client, nil })
}

func newWrapper(key string, connect func(context.Context) (*kms.Client, error)) (custody.KeyWrapper, error) {
	if !keyName.MatchString(key) {
		return nil, base.Errorf(base.ErrInvalid, "that is not the name of an AWS KMS key; give its ARN, its ID or alias/NAME")
	}
	return &wrapper{key: adapter.NewLazy(func(ctx context.Context) (*resolved, error) {
		client, err := connect(ctx)
		if err != nil {
			return nil, err
		}
		return resolve(ctx, client, key)
	})}, nil
}

func resolve(ctx context.Context, client *kms.Client, key string) (*resolved, error) {
	name, _ := arn.Parse(key) // zero for a bare ID or alias
	if strings.HasPrefix(name.Resource, "key/") {
		return &resolved{client, name}, nil
	}
	described, err := client.DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: &key}, inRegion(name.Region))
	if err == nil && described.KeyMetadata != nil {
		name, err = arn.Parse(aws.ToString(described.KeyMetadata.Arn))
	} else if err == nil {
		err = errors.New("the response describes no key")
	}
	if err != nil {
		return nil, classify(ctx, key, err)
	}
	return &resolved{client, name}, nil
}

// inRegion sends a call to the key's own region, and leaves retrying to the engine.
func inRegion(region string) func(*kms.Options) {
	return func(o *kms.Options) {
		o.RetryMaxAttempts = 1
		if region != "" {
			o.Region = region
		}
	}
}

func (w *wrapper) ID(ctx context.Context) (string, error) {
	key, err := w.key.Get(ctx)
	if err != nil {
		return "", err
	}
	name := key.arn
	if strings.HasPrefix(name.Resource, "key/mrk-") {
		name.Region = "" // every replica of a multi-region key is the same KEK
	}
	return "awskms:" + name.String(), nil
}

func (w *wrapper) Wrap(ctx context.Context, secret []byte, b custody.Binding) ([]byte, error) {
	key, err := w.key.Get(ctx)
	if err != nil {
		return nil, err
	}
	name := key.arn.String()
	out, err := key.client.Encrypt(ctx,
		&kms.EncryptInput{KeyId: &name, Plaintext: secret, EncryptionContext: encryptionContext(b)}, inRegion(key.arn.Region))
	if err == nil && len(out.CiphertextBlob) == 0 {
		err = errors.New("the response holds no ciphertext")
	}
	if err != nil {
		return nil, classify(ctx, name, err)
	}
	return out.CiphertextBlob, nil
}

func (w *wrapper) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	key, err := w.key.Get(ctx)
	if err != nil {
		return nil, err
	}
	name := key.arn.String()
	if len(wrapped) == 0 || len(wrapped) > maxCiphertext {
		return nil, base.Errorf(custody.ErrWrongKey, "%d bytes cannot be a wrap by %s", len(wrapped), name)
	}
	// Without KeyId the service would use whichever key the blob names, perhaps an attacker's.
	out, err := key.client.Decrypt(ctx,
		&kms.DecryptInput{KeyId: &name, CiphertextBlob: wrapped, EncryptionContext: encryptionContext(b)}, inRegion(key.arn.Region))
	if err == nil && len(out.Plaintext) == 0 {
		err = errors.New("the response holds no plaintext")
	}
	if err != nil {
		return nil, classify(ctx, name, err)
	}
	return out.Plaintext, nil
}

func encryptionContext(b custody.Binding) map[string]string {
	return map[string]string{
		"sealdex:binding":  "v1",
		"sealdex:instance": b.Instance,
		"sealdex:key":      b.KeyID,
		"sealdex:class":    b.Class,
	}
}

// classify goes by error code, since throttling and refusal share the status 400. A code that it
// does not know is no definite answer. Only a refusal's message is kept: a complaint about the
// request may quote it.
func classify(ctx context.Context, key string, err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		err = errors.New("the profile's credential_process failed") // the SDK quotes its output
	}
	answer, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return adapter.Unreachable(ctx, "AWS KMS", err)
	}
	switch code := answer.ErrorCode(); code {
	case "AccessDeniedException", "AccessDenied", "NotAuthorized", "UnrecognizedClientException", "InvalidClientTokenId", "IDPRejectedClaim":
		return base.Errorf(custody.ErrDenied, "AWS refused the use of %s (%s: %s); check the credentials and the key policy", key, code, answer.ErrorMessage())
	case "InvalidIdentityToken":
		// STS gives this code when the token is no longer trusted, and also when its issuer is down.
		if strings.Contains(answer.ErrorMessage(), "retrieve verification key") {
			return adapter.Unreachable(ctx, "AWS STS", errors.New("it could not reach the token's issuer"))
		}
		return base.Errorf(custody.ErrDenied,
			"AWS does not trust the OIDC token for the use of %s (%s); check the account's identity provider and the token's audience", key, code)
	case "RegionDisabledException":
		return base.Errorf(custody.ErrDenied, "the role's account has turned STS off in the region of %s (%s); ask its owner to activate it", key, code)
	case "DisabledException", "KMSInvalidStateException":
		return base.Errorf(custody.ErrDenied, "%s is disabled, or awaits deletion or import (%s); ask its owner to enable it", key, code)
	case "NotFoundException", "InvalidArnException":
		return base.Errorf(custody.ErrWrongKey, "AWS KMS has no key %s (%s); check the name, account and region", key, code)
	case "InvalidKeyUsageException":
		return base.Errorf(custody.ErrWrongKey, "%s is not a symmetric encryption key (%s); name one that is", key, code)
	case "IncorrectKeyException", "InvalidCiphertextException":
		return base.Errorf(custody.ErrWrongKey, "%s did not wrap this key for this place (%s)", key, code)
	default:
		return adapter.Unreachable(ctx, "AWS KMS", errors.New(code))
	}
}
