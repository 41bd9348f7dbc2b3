package kmstest

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"

	"github.com/sealdex/sealdex/internal/test/testenv"
)

const rootToken = "test-root"

var vaultServer server

func vaultClient(t testing.TB, address string) *api.Client {
	client, err := api.NewClient(&api.Config{Address: address})
	check(t, err)
	client.SetToken(rootToken)
	return client
}

// VaultRoot returns a root client of a development server that has the engine "transit".
func VaultRoot(t testing.TB) *api.Client {
	t.Helper()
	program := testenv.Program(t, "vault")
	return vaultClient(t, vaultServer.start(t, func(port int, dir string) *exec.Cmd {
		cmd := exec.Command(program, "server", "-dev", "-dev-no-store-token",
			"-dev-root-token-id="+rootToken, fmt.Sprintf("-dev-listen-address=127.0.0.1:%d", port))
		cmd.Env = []string{"HOME=" + dir, "CHECKPOINT_DISABLE=1", "SNOWFLAKE_DISABLE_PLATFORM_DETECTION=true",
			"DBUS_SESSION_BUS_ADDRESS=/dev/null", "AWS_EC2_METADATA_DISABLED=true"}
		return cmd
	}, func(address string) bool {
		return unsealKey.MatchString(vaultServer.log()) && vaultClient(t, address).Sys().Mount("transit", &api.MountInput{Type: "transit"}) == nil
	}))
}

var unsealKey = regexp.MustCompile(`Unseal Key: ([A-Za-z0-9+/=]+)`)

// SealVault seals the shared server until unseal is called.
func SealVault(t testing.TB) (unseal func()) {
	t.Helper()
	root := VaultRoot(t)
	check(t, root.Sys().Seal())
	return func() {
		_, err := root.Sys().Unseal(unsealKey.FindStringSubmatch(vaultServer.log())[1])
		check(t, err)
	}
}

// Vault returns a new transit key. Its URL has a token with only the policy of the same Name,
// which is the one in docs/custody.md.
func Vault(t testing.TB) Key {
	t.Helper()
	root, name, g := VaultRoot(t), strings.ToLower(rand.Text()), &gate{}
	write := func(path string) {
		_, err := root.Logical().Write(path, nil)
		check(t, err)
	}
	grant := func(capability string) {
		const rule = "path \"transit/%s/%s\" { capabilities = [%q] }\n"
		check(t, root.Sys().PutPolicy(name, fmt.Sprintf(rule+rule, "encrypt", name, capability, "decrypt", name, capability)))
	}
	write("transit/keys/" + name)
	grant("update")
	token, err := root.Auth().Token().Create(&api.TokenCreateRequest{Policies: []string{name}, TTL: "1h"})
	check(t, err)
	endpoint := g.proxy(t, root.Address())
	return Key{
		URL:  "vault://transit/" + name + "?endpoint=" + endpoint + "&token_file=" + url.QueryEscape(File(t, token.Auth.ClientToken)),
		Name: name, Endpoint: endpoint, Interrupt: g.interrupt, Calls: g.calls.Load,
		Rotate: func() { write("transit/keys/" + name + "/rotate") },
		Revoke: func() func() {
			grant("deny")
			return func() { grant("update") }
		},
	}
}
