package awskms_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/awskms"
	"github.com/sealdex/sealdex/internal/base"
	"github.com/sealdex/sealdex/internal/test/kmstest"
)

const ownRoleARN = "arn:aws:iam::444455556666:role/service"

func TestSTSRefusalsAreToldFromOutages(t *testing.T) {
	for _, answer := range []struct {
		code, message string
		want          error
	}{
		{"InvalidIdentityToken", "No OpenIDConnect provider found in your account for https://oidc.example", custody.ErrDenied},
		{"InvalidIdentityToken", "Incorrect token audience", custody.ErrDenied},
		{"AccessDenied", "Not authorized to perform sts:AssumeRoleWithWebIdentity", custody.ErrDenied},
		{"IDPRejectedClaim", "", custody.ErrDenied},
		{"RegionDisabledException", "", custody.ErrDenied},
		{"InvalidIdentityToken", "Couldn't retrieve verification key from your identity provider", custody.ErrUnavailable},
		{"IDPCommunicationError", "", custody.ErrUnavailable},
		{"ExpiredTokenException", "Token expired", custody.ErrUnavailable},
		{"Throttling", "Rate exceeded", custody.ErrUnavailable},
	} {
		sts := serve(t, 400, fmt.Sprintf(`<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error></ErrorResponse>`, answer.code, answer.message))
		t.Setenv("AWS_ENDPOINT_URL_STS", sts.url)
		w := open(t, keyARN+"?endpoint="+serve(t, 500, "").url+"&role="+roleARN+"&token_file="+kmstest.File(t, "token"))
		if _, err := w.Wrap(t.Context(), []byte("key"), place); !errors.Is(err, answer.want) {
			t.Errorf("%s (%s): got %v, want %v", answer.code, answer.message, err, answer.want)
		}
		sts.only(t)
	}
}

// issue answers STS's two calls, with credentials that are named after the role.
func issue(w http.ResponseWriter, r *http.Request) {
	_, role, _ := strings.Cut(r.FormValue("RoleArn"), "/")
	fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%[2]s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
		<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), role)
}

func serveSTS(t *testing.T, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	t.Setenv("AWS_ENDPOINT_URL_STS", server.URL)
}

func TestAHungSTSCallEndsWithItsCaller(t *testing.T) {
	for name, settings := range map[string]func(t *testing.T) string{
		"role":  func(*testing.T) string { return "&role=" + roleARN },
		"token": func(t *testing.T) string { return "&role=" + roleARN + "&token_file=" + kmstest.File(t, "token") },
		"the SDK's variables": func(t *testing.T) string {
			t.Setenv("AWS_ACCESS_KEY_ID", "")
			t.Setenv("AWS_SECRET_ACCESS_KEY", "")
			t.Setenv("AWS_ROLE_ARN", roleARN)
			t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", kmstest.File(t, "token"))
			return ""
		},
	} {
		t.Run(name, func(t *testing.T) {
			first, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			var calls atomic.Int32
			serveSTS(t, func(w http.ResponseWriter, r *http.Request) {
				if r.ParseForm() == nil && calls.Add(1) > 1 {
					issue(w, r)
					return
				}
				giveUp()
				select {
				case <-r.Context().Done():
				case <-t.Context().Done():
				}
			})
			w := open(t, keyARN+"?endpoint="+serve(t, 200, `{"CiphertextBlob":"YmxvYg=="}`).url+settings(t))
			if _, err := w.Wrap(first, []byte("key"), place); !errors.Is(err, custody.ErrUnavailable) {
				t.Fatalf("the call that hung: %v", err)
			}
			if _, err := w.Wrap(t.Context(), []byte("key"), place); err != nil {
				t.Errorf("the next call: %v", err)
			}
		})
	}
}

func TestAnExternalIDIsNeverDropped(t *testing.T) {
	kms := serve(t, 200, `{"CiphertextBlob":"YmxvYg=="}`)
	address := "awskms:///" + keyARN + "?endpoint=" + kms.url + "&role=" + roleARN + "&external_id=acme-7"
	callback := awskms.WithToken(func(context.Context) (string, error) { return "token", nil })
	_, withFile := awskms.Open(t.Context(), address+"&token_file=token")
	_, withCallback := callback(t.Context(), address)
	for _, err := range []error{withFile, withCallback} {
		if !errors.Is(err, base.ErrInvalid) || !strings.Contains(err.Error(), "token_role") {
			t.Errorf("with a token and one role: %v", err)
		}
	}

	type call struct {
		form          url.Values
		authorization string
	}
	calls := make(chan call, 2)
	serveSTS(t, func(w http.ResponseWriter, r *http.Request) {
		issue(w, r)
		calls <- call{r.Form, r.Header.Get("Authorization")}
	})
	if _, err := open(t, address+"&token_role="+ownRoleARN+"&token_file="+kmstest.File(t, "token")).Wrap(t.Context(), []byte("key"), place); err != nil {
		t.Fatal(err)
	}
	first, second := <-calls, <-calls
	if first.form.Get("RoleArn") != ownRoleARN || first.form.Get("WebIdentityToken") != "token" {
		t.Errorf("the first call was %v", first)
	}
	if second.form.Get("ExternalId") != "acme-7" || !strings.Contains(second.authorization, "Credential=service/") {
		t.Errorf("the second call was %v", second)
	}
	if got := kms.only(t).authorization; !strings.Contains(got, "Credential=acme/") {
		t.Errorf("KMS was called as %s", got)
	}
}
