package pgtest

import (
	"bytes"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/sealdex/sealdex/internal/test/testenv"
)

// Round robin moves a client to another server connection as often as it can, which exposes any
// reliance on session state.
const bouncerSettings = `[databases]
* = host=127.0.0.1 port=%s user=%s

[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
%s
pool_mode = transaction
server_round_robin = 1
max_client_conn = 500
log_connections = 0
log_disconnections = 0
`

// Bouncer starts PgBouncer in transaction mode in front of a database, until the test ends, and
// returns the URL that reaches the database through it.
func Bouncer(t testing.TB, database string) string {
	t.Helper()
	return BouncerWithPassword(t, database, "")
}

// BouncerWithPassword is Bouncer that asks for a password, unless that is "". The URL lacks it.
func BouncerWithPassword(t testing.TB, database, password string) string {
	t.Helper()
	program := testenv.Program(t, "pgbouncer")
	target, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "sealdex-bouncer-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	auth := "auth_type = any"
	if password != "" {
		users := filepath.Join(dir, "users.txt")
		if err := os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", target.User.Username(), password), 0o644); err != nil {
			t.Fatal(err)
		}
		auth = "auth_type = scram-sha-256\nauth_file = " + users
	}
	port, settings := testenv.FreePort(t), filepath.Join(dir, "pgbouncer.ini")
	if err := os.WriteFile(settings, fmt.Appendf(nil, bouncerSettings, target.Port(), target.User.Username(), port, auth), 0o644); err != nil {
		t.Fatal(err)
	}
	process, err := startDaemon(exec.Command(program, settings), dir, func() bool {
		log, _ := os.ReadFile(logPath(dir))
		return bytes.Contains(log, []byte("process up"))
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { process.stop(syscall.SIGKILL) })
	target.Host = fmt.Sprintf("127.0.0.1:%d", port)
	return target.String()
}
