//go:build linux

package e2e

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestExec(t *testing.T) {
	runScripts(t, "exec", commands{"hostserver": cmdHostServer})
}

func TestDoctor(t *testing.T) {
	runScripts(t, "doctor")
}

// cmdHostServer is "hostserver": it answers HTTP on the host at the loopback's $PORT,
// at the socket file $SOCKETS/web, and at the abstract socket $ABSTRACT.
func cmdHostServer(ts *testscript.TestScript, _ bool, _ []string) {
	sockets, err := os.MkdirTemp("", "sockets") // The work folder's path is too long for one.
	ts.Check(err)
	ts.Defer(func() { _ = os.RemoveAll(sockets) })
	ts.Setenv("SOCKETS", sockets)
	ts.Setenv("ABSTRACT", filepath.Base(sockets))
	for _, at := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", sockets + "/web"}, {"unix", "@" + filepath.Base(sockets)}} {
		listener, err := net.Listen(at[0], at[1])
		ts.Check(err)
		ts.Defer(func() { _ = listener.Close() })
		if address, ok := listener.Addr().(*net.TCPAddr); ok {
			ts.Setenv("PORT", strconv.Itoa(address.Port))
		}
		go func() {
			_ = http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "from the host\n") }))
		}()
	}
}

func TestExecInATerminal(t *testing.T) {
	t.Parallel()
	repo := t.TempDir()
	cmd := exec.Command("sh", "-c", `git init -q && git commit -q --allow-empty -m first && before=$(stty -g) &&
		{ runwarrant exec; echo "status $?"; [ "$before" = "$(stty -g)" ] && echo restored; }`)
	cmd.Dir, cmd.Env = repo, append(userEnv(t.TempDir()), "SHELL=/bin/bash", "TERM=dumb")
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 97})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = terminal.Close(); _ = cmd.Process.Kill(); _ = cmd.Wait() }()
	watchdog := time.AfterFunc(2*time.Minute, func() { _ = cmd.Process.Kill() })
	defer watchdog.Stop()

	var screen string
	typeAndSee := func(keys, want string) {
		t.Helper()
		_, _ = io.WriteString(terminal, keys)
		for chunk := make([]byte, 4096); !strings.Contains(screen, want); {
			n, err := terminal.Read(chunk)
			if screen += string(chunk[:n]); err != nil {
				t.Fatalf("after %q, waited for %q and saw %q", keys, want, screen)
			}
		}
		_, screen, _ = strings.Cut(screen, want)
	}
	typeAndSee("", "$ ")
	typeAndSee("echo $(tty) $(stty size) $TERM\r", "/dev/pts/0 31 97 dumb")
	if err := pty.Setsize(terminal, &pty.Winsize{Rows: 40, Cols: 120}); err != nil {
		t.Fatal(err)
	}
	typeAndSee("until [ \"$(stty size)\" != '31 97' ]; do sleep 0.01; done; stty size\r", "40 120")
	typeAndSee("perl -le '$SIG{CONT} = sub { print 6*8 }; print 6*7; sleep 1 while 1'\r", "42\r\n")
	typeAndSee("\x1a", "Stopped")
	typeAndSee("fg\r", "48\r\n")
	typeAndSee("\x03", "$ ")
	typeAndSee("echo status $?\r", "status 130")
	// TIOCSTI would type into the terminal. TIOCGWINSZ is its control.
	typeAndSee(`perl -le '$b = "x" x 8; print ioctl(STDIN, $_, $b) ? "done" : "errno " . ($!+0) for 0x5413, 0x5412'`+"\r", "done\r\nerrno 1\r\n")
	typeAndSee("exit 9\r", "status 9\r\nrestored")
}
