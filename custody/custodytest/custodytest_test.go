package custodytest_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/sealdex/sealdex/custody"
	"github.com/sealdex/sealdex/custody/custodytest"
	"github.com/sealdex/sealdex/custody/env"
)

// careless leaves the class out of its binding, has one ID for all keys, and ignores revocation.
type careless struct{ custody.KeyWrapper }

func (careless) ID(context.Context) (string, error) { return "careless", nil }

func (c careless) Wrap(ctx context.Context, key []byte, b custody.Binding) ([]byte, error) {
	b.Class = ""
	return c.KeyWrapper.Wrap(ctx, key, b)
}

func (c careless) Unwrap(ctx context.Context, wrapped []byte, b custody.Binding) ([]byte, error) {
	b.Class = ""
	return c.KeyWrapper.Unwrap(ctx, wrapped, b)
}

// The suite runs in a child process, since it is meant to fail.
func TestTheSuiteCatchesACarelessAdapter(t *testing.T) {
	if os.Getenv("SEALDEX_TEST_CARELESS") != "" {
		custodytest.Run(t, func(t *testing.T) custodytest.KEK {
			kek, err := env.Parse(env.Generate())
			if err != nil {
				t.Fatal(err)
			}
			return custodytest.KEK{Open: func() custody.KeyWrapper { return careless{kek} }, Revoke: func() func() { return func() {} }}
		})
		return
	}
	child := exec.Command(os.Args[0], "-test.run="+t.Name())
	child.Env = append(os.Environ(), "SEALDEX_TEST_CARELESS=1")
	output, err := child.Output()
	if _, failed := errors.AsType[*exec.ExitError](err); !failed {
		t.Fatalf("the suite gave %v", err)
	}
	for check, want := range map[string]bool{"ID": true, "Binding": true, "Revocation": true, "RoundTrip": false, "Tampering": false} {
		if strings.Contains(string(output), "FAIL: "+t.Name()+"/"+check+" ") != want {
			t.Errorf("the failure of %s should be %t:\n%s", check, want, output)
		}
	}
}
