package custody

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/sealdex/sealdex/internal/base"
)

// Opener turns a URL into a KeyWrapper. It checks the URL and does no I/O, so that a former KEK
// which is still listed, but gone, stops nothing. Its errors do not repeat the URL.
type Opener func(ctx context.Context, url string) (KeyWrapper, error)

// Mux maps URL schemes to openers, so that a program links only the custodians that it names:
//
//	custody.Mux{"env": env.Open, "file": env.Open, "awskms": awskms.Open}
type Mux map[string]Opener

// Open returns the KEK that a URL names. Besides its own schemes, a Mux understands:
//
//   - an AWS key or alias ARN, given to "awskms";
//   - a Google resource name, "projects/...", given to "gcpkms";
//   - "file:PATH", given to "env" when "file" is not listed;
//   - "layered:CUSTOMER|OPERATOR", two URLs for [Layered].
func (m Mux) Open(ctx context.Context, url string) (KeyWrapper, error) {
	url = withScheme(strings.TrimSpace(url))
	scheme, rest, found := strings.Cut(url, ":")
	if found && scheme == layeredScheme {
		return m.openLayered(ctx, rest)
	}
	open := m[scheme]
	if open == nil && scheme == "file" {
		open = m["env"]
	}
	if found && open != nil {
		return open(ctx, url)
	}
	// Only a known scheme is repeated: anything else may be a key pasted in the wrong place.
	if found && slices.Contains([]string{"env", "file", "awskms", "gcpkms", "vault"}, scheme) {
		return nil, base.Errorf(base.ErrInvalid, "this program has no %q custodian; add its Open function to the custody.Mux", scheme)
	}
	return nil, base.Errorf(base.ErrInvalid,
		"a custodian is named by a URL with one of the schemes %s; a key itself belongs in a variable (env:NAME) or a file (file:PATH)",
		strings.Join(append(slices.Sorted(maps.Keys(m)), layeredScheme), ", "))
}

func (m Mux) openLayered(ctx context.Context, urls string) (KeyWrapper, error) {
	layers := strings.Split(urls, "|")
	if len(layers) != 2 {
		return nil, base.Errorf(base.ErrInvalid, "layered custody takes two URLs; write layered:CUSTOMER|OPERATOR")
	}
	customer, err := m.Open(ctx, layers[0])
	if err != nil {
		return nil, err
	}
	operator, err := m.Open(ctx, layers[1])
	if err != nil {
		return nil, err
	}
	return Layered(customer, operator), nil
}

// withScheme turns a name copied from a cloud console into a URL.
func withScheme(name string) string {
	switch google := strings.TrimPrefix(name, "//cloudkms.googleapis.com/"); {
	case strings.HasPrefix(name, "arn:"):
		return "awskms:///" + name
	case strings.HasPrefix(google, "projects/"):
		return "gcpkms://" + google
	}
	return name
}
