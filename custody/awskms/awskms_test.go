package awskms_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/awskms"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

func TestMain(m *testing.M) { os.Exit(kmstest.Main(m.Run)) }

const (
	keyARN  = "arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab"
	roleARN = "arn:aws:iam::111122223333:role/acme"
)

var place = custody.Binding{Instance: "acme", KeyID: "k1", Class: "content"}

func TestContractOnTheEmulator(t *testing.T) { kmstest.Conform(t, kmstest.AWS) }

func TestContractOnTheRealService(t *testing.T) { kmstest.Real(t, "SEALDEX_TEST_AWSKMS") }

func open(t *testing.T, url string) custody.KeyWrapper { return kmstest.Key{URL: url}.Open(t) }

func id(t *testing.T, w custody.KeyWrapper) string {
	t.Helper()
	id, err := w.ID(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func TestAnAliasIsPinnedToItsKey(t *testing.T) {
	first, second, client, alias := kmstest.AWS(t), kmstest.AWS(t), kmstest.AWSClient(t), "alias/"+filepath.Base(filepath.Dir(t.TempDir()))
	if _, err := client.CreateAlias(t.Context(), &kms.CreateAliasInput{AliasName: &alias, TargetKeyId: &first.Name}); err != nil {
		t.Fatal(err)
	}
	running, err := awskms.New(client, alias)
	if err != nil {
		t.Fatal(err)
	}
	if got := id(t, running); got != "awskms:"+first.Name {
		t.Fatalf("the alias has the ID %s", got)
	}
	if _, err := client.UpdateAlias(t.Context(), &kms.UpdateAliasInput{AliasName: &alias, TargetKeyId: &second.Name}); err != nil {
		t.Fatal(err)
	}
	wrapped, err := running.Wrap(t.Context(), []byte("key"), place)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := first.Open(t).Unwrap(t.Context(), wrapped, place); err != nil {
		t.Errorf("a running process followed the alias: %v", err)
	}
	t.Setenv("AWS_REGION", kmstest.AWSRegion)
	t.Setenv("AWS_ENDPOINT_URL_KMS", first.Endpoint)
	if got := id(t, open(t, "awskms:///"+alias)); got != "awskms:"+second.Name {
		t.Errorf("a new process sees the ID %s", got)
	}
	if _, err := open(t, "awskms:///alias/mistyped").ID(t.Context()); !errors.Is(err, custody.ErrWrongKey) {
		t.Errorf("a missing alias: %v", err)
	}
}

func TestReplicasOfAMultiRegionKeyShareAnID(t *testing.T) {
	const replica = "arn:aws:kms:%s:111122223333:key/mrk-1234abcd12ab34cd56ef1234567890ab"
	for _, region := range []string{"us-east-1", "eu-west-1"} {
		if got := id(t, open(t, fmt.Sprintf(replica, region))); got != "awskms:"+fmt.Sprintf(replica, "") {
			t.Errorf("in %s the ID is %s", region, got)
		}
	}
}

// service answers as it is told, and keeps what it was asked.
type service struct {
	url string

	mu       sync.Mutex
	requests []request
}

type request struct{ authorization, body string }

func serve(t *testing.T, status int, answer string) *service {
	s := &service{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.requests = append(s.requests, request{r.Header.Get("Authorization"), string(body)})
		s.mu.Unlock()
		w.WriteHeader(status)
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *service) only(t *testing.T) request {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.requests) != 1 {
		t.Fatalf("%d requests, want 1", len(s.requests))
	}
	return s.requests[0]
}

func TestDecryptNamesTheKeyTheBindingAndTheRegion(t *testing.T) {
	t.Setenv("AWS_REGION", "eu-north-1")
	s := serve(t, 200, `{"Plaintext":"a2V5"}`)
	if _, err := open(t, keyARN+"?endpoint="+s.url).Unwrap(t.Context(), []byte("blob"), place); err != nil {
		t.Fatal(err)
	}
	var sent struct {
		KeyID             string
		EncryptionContext map[string]string
	}
	r := s.only(t)
	if err := json.Unmarshal([]byte(r.body), &sent); err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"sealdex:binding": "v1", "sealdex:instance": "acme", "sealdex:key": "k1", "sealdex:class": "content"}
	if sent.KeyID != keyARN || !maps.Equal(sent.EncryptionContext, want) || !strings.Contains(r.authorization, "/us-east-1/kms/") {
		t.Errorf("sent %+v", r)
	}
}

func TestErrorsAreSortedByCodeAndNotRetried(t *testing.T) {
	for code, want := range map[string]error{
		"ThrottlingException":        custody.ErrUnavailable,
		"KMSInternalException":       custody.ErrUnavailable,
		"DependencyTimeoutException": custody.ErrUnavailable,
		"KeyUnavailableException":    custody.ErrUnavailable,
		"ExpiredTokenException":      custody.ErrUnavailable,
		"ValidationException":        custody.ErrUnavailable,
		"AccessDeniedException":      custody.ErrDenied,
		"DisabledException":          custody.ErrDenied,
		"KMSInvalidStateException":   custody.ErrDenied,
		"NotFoundException":          custody.ErrWrongKey,
		"IncorrectKeyException":      custody.ErrWrongKey,
		"InvalidCiphertextException": custody.ErrWrongKey,
	} {
		t.Run(code, func(t *testing.T) {
			s := serve(t, 400, `{"__type":"`+code+`","message":"quoted request"}`)
			_, err := open(t, keyARN+"?endpoint="+s.url).Unwrap(t.Context(), []byte("blob"), place)
			if !errors.Is(err, want) || code != "AccessDeniedException" && strings.Contains(err.Error(), "quoted") {
				t.Errorf("got %v, want %v", err, want)
			}
			s.only(t)
		})
	}
}

func sts(t *testing.T, action string) *service {
	s := serve(t, 200, fmt.Sprintf(`<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>ASSUMED</AccessKeyId>
		<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
		</Credentials></%[1]sResult></%[1]sResponse>`, action))
	t.Setenv("AWS_ENDPOINT_URL_STS", s.url)
	return s
}

func checkAssumed(t *testing.T, w custody.KeyWrapper, kms, sts *service, field, value string) {
	t.Helper()
	if _, err := w.Wrap(t.Context(), []byte("key"), place); err != nil {
		t.Fatal(err)
	}
	form, _ := url.ParseQuery(sts.only(t).body)
	if form.Get("RoleArn") != roleARN || form.Get(field) != value || !strings.Contains(kms.only(t).authorization, "Credential=ASSUMED/") {
		t.Errorf("STS got %v, and KMS %v", form, kms.only(t))
	}
}

func TestARoleIsAssumed(t *testing.T) {
	const encrypted = `{"CiphertextBlob":"YmxvYg=="}`
	t.Run("with a token file that is late", func(t *testing.T) {
		kms, sts, file := serve(t, 200, encrypted), sts(t, "AssumeRoleWithWebIdentity"), filepath.Join(t.TempDir(), "token")
		w := open(t, keyARN+"?endpoint="+kms.url+"&role="+roleARN+"&token_file="+url.QueryEscape(file))
		if _, err := w.Wrap(t.Context(), []byte("key"), place); !errors.Is(err, custody.ErrUnavailable) {
			t.Fatalf("without the file: %v", err)
		}
		if err := os.WriteFile(file, []byte("from-file\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		checkAssumed(t, w, kms, sts, "WebIdentityToken", "from-file")
	})
	t.Run("with a callback", func(t *testing.T) {
		kms, sts := serve(t, 200, encrypted), sts(t, "AssumeRoleWithWebIdentity")
		opener := awskms.WithToken(func(context.Context) (string, error) { return "from-callback", nil })
		w, err := opener(t.Context(), "awskms:///"+keyARN+"?endpoint="+kms.url+"&role="+roleARN)
		if err != nil {
			t.Fatal(err)
		}
		checkAssumed(t, w, kms, sts, "WebIdentityToken", "from-callback")
	})
	t.Run("by the SDK's variables", func(t *testing.T) {
		kms, sts := serve(t, 200, encrypted), sts(t, "AssumeRoleWithWebIdentity")
		file := filepath.Join(t.TempDir(), "token")
		if err := os.WriteFile(file, []byte("from-platform"), 0o600); err != nil {
			t.Fatal(err)
		}
		t.Setenv("AWS_ACCESS_KEY_ID", "")
		t.Setenv("AWS_SECRET_ACCESS_KEY", "")
		t.Setenv("AWS_ROLE_ARN", roleARN)
		t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", file)
		checkAssumed(t, open(t, keyARN+"?endpoint="+kms.url), kms, sts, "WebIdentityToken", "from-platform")
	})
	t.Run("with an external ID", func(t *testing.T) {
		kms, sts := serve(t, 200, encrypted), sts(t, "AssumeRole")
		checkAssumed(t, open(t, keyARN+"?endpoint="+kms.url+"&role="+roleARN+"&external_id=acme-7"), kms, sts, "ExternalId", "acme-7")
	})
}

func TestAKeyWithoutARegionSaysSo(t *testing.T) {
	s := serve(t, 500, "")
	if _, err := open(t, "awskms:///alias/acme?endpoint="+s.url).ID(t.Context()); !errors.Is(err, base.ErrInvalid) || !strings.Contains(err.Error(), "AWS_REGION") {
		t.Errorf("got %v", err)
	}
}

// The SDK quotes whatever the process printed.
func TestACredentialProcessThatMisprintsIsNotQuoted(t *testing.T) {
	config := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(config, []byte("[profile helper]\ncredential_process = echo SecretAccessKey=hunter2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", config)
	_, err := open(t, keyARN+"?profile=helper&endpoint="+serve(t, 200, "{}").url).Wrap(t.Context(), []byte("key"), place)
	if !errors.Is(err, custody.ErrUnavailable) || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "credential_process") {
		t.Errorf("got %v", err)
	}
}
