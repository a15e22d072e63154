// Package remotetest is a far machine for tests and benchmarks: a real sshd on loopback.
//
// It has its own keys, configuration and home folder, and reads none of this machine's ssh settings.
// Its account exists only in a password file that nss_wrapper shows to sshd. For root that is
// another user, and for anyone else it is their own id with another home.
package remotetest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/runwarrant/runwarrant/internal/overlay"
)

// Host is the name by which the machine's ssh knows it.
const Host = "far"

// otherUser is the far account's id when the caller is root.
const otherUser = 54321

// Machine is a running sshd.
type Machine struct {
	// Home is the far account's. Bin holds an ssh that knows only this machine, and Config is that ssh's configuration.
	Home, Bin, Config string

	dir  string
	sshd *exec.Cmd
}

// Start gives a machine whose sessions have those variables, as NAME=value.
func Start(variables ...string) (_ *Machine, err error) {
	dir, err := os.MkdirTemp("", "far-")
	if err != nil {
		return nil, err
	}
	m := &Machine{dir: dir, Home: filepath.Join(dir, "home"), Bin: filepath.Join(dir, "bin"), Config: filepath.Join(dir, "ssh_config")}
	defer func() {
		if err != nil {
			m.Close()
		}
	}()
	uid, gid := os.Getuid(), os.Getgid()
	var credential *syscall.Credential
	if uid == 0 {
		uid, gid, credential = otherUser, otherUser, &syscall.Credential{Uid: otherUser, Gid: otherUser}
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	if err := m.write(uid, gid, port, variables); err != nil {
		return nil, err
	}
	wrapper, _ := filepath.Glob("/usr/lib/*/libnss_wrapper.so")
	if len(wrapper) == 0 {
		return nil, errors.New("nss_wrapper is not installed; run scripts/tools")
	}
	m.sshd = exec.Command("/usr/sbin/sshd", "-D", "-e", "-f", m.server("config"))
	m.sshd.Env = []string{"LD_PRELOAD=" + wrapper[0], "NSS_WRAPPER_PASSWD=" + m.server("passwd"), "NSS_WRAPPER_GROUP=" + m.server("group")}
	m.sshd.Dir, m.sshd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: credential}
	return m, m.listen()
}

func (m *Machine) server(name string) string { return filepath.Join(m.dir, "server", name) }

func freePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func (m *Machine) write(uid, gid, port int, variables []string) error {
	ssh, err := exec.LookPath("ssh")
	if err := errors.Join(err, os.Chmod(m.dir, 0o755), os.Mkdir(m.Home, 0o700), os.Mkdir(m.Bin, 0o755), os.Mkdir(m.server(""), 0o700)); err != nil {
		return err
	}
	identity := filepath.Join(m.dir, "identity")
	hostKey, hostErr := makeKey(m.server("key"))
	userKey, userErr := makeKey(identity)
	if err := errors.Join(hostErr, userErr); err != nil {
		return err
	}
	setEnv := "SetEnv"
	for _, variable := range append(variables, "GIT_CONFIG_NOSYSTEM=1") {
		setEnv += fmt.Sprintf(" %q", variable)
	}
	for path, lines := range map[string][]string{
		m.server("passwd"):     {fmt.Sprintf("far:x:%d:%d::%s:/bin/sh", uid, gid, m.Home)},
		m.server("group"):      {fmt.Sprintf("far:x:%d:", gid)},
		m.server("authorized"): {userKey},
		m.server("config"): {
			fmt.Sprint("ListenAddress 127.0.0.1:", port), "HostKey " + m.server("key"), "AuthorizedKeysFile " + m.server("authorized"),
			"PidFile none", "UsePAM no", "StrictModes no", "PasswordAuthentication no", "PermitUserRC no", "AcceptEnv *_API_KEY", setEnv,
		},
		filepath.Join(m.dir, "known_hosts"): {Host + " " + hostKey},
		m.Config: {
			"HostName 127.0.0.1", fmt.Sprint("Port ", port), "User far", "HostKeyAlias " + Host, "BatchMode yes",
			"IdentityFile " + identity, "IdentitiesOnly yes", "UserKnownHostsFile " + filepath.Join(m.dir, "known_hosts"), "GlobalKnownHostsFile none",
		},
		filepath.Join(m.Bin, "ssh"): {"#!/bin/sh", fmt.Sprintf(`exec %s -F %s "$@"`, ssh, m.Config)},
	} {
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o700); err != nil {
			return err
		}
	}
	own := func(path string, _ fs.DirEntry, err error) error { return errors.Join(err, os.Chown(path, uid, gid)) }
	return errors.Join(filepath.WalkDir(m.server(""), own), filepath.WalkDir(m.Home, own))
}

// makeKey gives the public half.
func makeKey(path string) (string, error) {
	if said, err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path).CombinedOutput(); err != nil {
		return "", fmt.Errorf("ssh-keygen: %w: %s", err, said)
	}
	public, err := os.ReadFile(path + ".pub")
	return strings.TrimSpace(string(public)), err
}

// listen starts sshd, and returns once it says that it listens.
func (m *Machine) listen() error {
	log, err := m.sshd.StderrPipe()
	if err == nil {
		err = m.sshd.Start()
	}
	if err != nil {
		return err
	}
	var said []string
	for lines := bufio.NewScanner(log); lines.Scan(); {
		said = append(said, lines.Text())
		if strings.HasPrefix(lines.Text(), "Server listening") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return nil
		}
	}
	return fmt.Errorf("sshd did not start: %s", strings.Join(said, "; "))
}

// Close ends sshd, and removes all that the machine had.
func (m *Machine) Close() {
	if m.sshd != nil && m.sshd.Process != nil {
		_ = m.sshd.Process.Kill()
		_ = m.sshd.Wait()
	}
	_ = overlay.RemoveAll(m.dir)
}
