package gcpkms

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"cloud.google.com/go/auth/credentials/externalaccount"
)

func TestAnOIDCTokenIsExchanged(t *testing.T) {
	const audience = "//iam.googleapis.com/projects/1/locations/global/workloadIdentityPools/fly/providers/fly"
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"access_token":"%s at %s","token_type":"Bearer","expires_in":3600}`, r.FormValue("subject_token"), r.FormValue("audience"))
	}))
	defer sts.Close()
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("file\n"), 0o600); err != nil {
		t.Fatal(err)
	}

	for want, settings := range map[string]url.Values{
		"callback": {"audience": {audience}},
		"file":     {"audience": {audience}, "token_file": {file}},
	} {
		identity, err := federation(settings, func(context.Context) (string, error) { return "callback", nil })
		if err != nil {
			t.Fatal(err)
		}
		identity.TokenURL, identity.Client = sts.URL, sts.Client()
		credentials, err := externalaccount.NewCredentials(identity)
		if err != nil {
			t.Fatal(err)
		}
		if token, err := credentials.Token(t.Context()); err != nil || token.Value != want+" at "+audience {
			t.Errorf("from the %s: %+v, %v", want, token, err)
		}
	}
}
