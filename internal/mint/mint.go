// Package mint gets a secret from a command of the user's, outside every sandbox.
//
// A secret that was made for one job must be revoked even if runwarrant is
// killed. So its command prints to a keeper: a shell in a session of its own,
// which passes the value on, waits for a pipe from this process to close, and
// then revokes it. The value is never in a file, an argument or a variable.
package mint

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/safetext"
)

const (
	// patience leaves a person time to unlock a password manager.
	patience = 2 * time.Minute
	// maxValue is well above a key, and below what the kernel allows one variable.
	maxValue = 64 << 10
	// maxSaid is how much of a failed command's own words an error quotes.
	maxSaid = 1 << 10
)

// Source is how one secret is had.
type Source struct {
	// Command and Revoke are lines for sh. Revoke may be empty.
	Command, Revoke string
	Dir             string
	Environ         []string
}

// Secret is a value that a Source gave.
type Secret struct {
	Value  string
	keeper *keeper
}

// Obtain runs the source's command.
func Obtain(ctx context.Context, source Source) (_ *Secret, err error) {
	printed, printTo, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer printed.Close()
	secret, from := &Secret{}, printed
	if source.Revoke != "" {
		if secret.keeper, err = startKeeper(source, printed); err != nil {
			return nil, errors.Join(err, printTo.Close())
		}
		from = secret.keeper.value
	}
	if secret.Value, err = source.run(ctx, printTo, from); err != nil {
		return nil, errors.Join(err, secret.Revoke()) // A command can print a good credential and then fail.
	}
	return secret, nil
}

// run gives the command printTo as its output, and reads the value at the far end.
func (s Source) run(ctx context.Context, printTo, from *os.File) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	said := &safetext.Tail{Size: maxSaid}
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", s.Command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.Dir, s.Environ, printTo, said, time.Second
	if err := errors.Join(cmd.Start(), printTo.Close()); err != nil {
		return "", err
	}
	stop := context.AfterFunc(ctx, func() { _ = from.Close() })
	defer stop()
	data, readErr := io.ReadAll(io.LimitReader(from, maxValue+1))
	if len(data) > maxValue {
		cancel()
	}
	waitErr := cmd.Wait()
	value := strings.TrimSpace(string(data))
	switch {
	case len(data) > maxValue:
		return "", fmt.Errorf("its command printed more than %d KiB", maxValue>>10)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return "", fmt.Errorf("its command did not end in %v", patience)
	case waitErr != nil && !errors.Is(waitErr, exec.ErrWaitDelay): // An agent that it started may keep its standard error.
		return "", failed("its command", waitErr, said.String(), value)
	case readErr != nil:
		return "", readErr
	case value == "" || strings.ContainsRune(value, 0):
		return "", errors.New("its command printed no value")
	}
	return value, nil
}

// failed quotes what a command said, without the value.
func failed(what string, err error, said, value string) error {
	if value != "" {
		said = strings.ReplaceAll(said, value, "[the value]")
	}
	said = strings.TrimSpace(said)
	if said != "" {
		return fmt.Errorf("%s failed (%w): %s", what, err, said)
	}
	return fmt.Errorf("%s failed (%w)", what, err)
}

// Revoke withdraws a secret that was made for the job, and waits until that is done. For any other it does nothing.
func (s *Secret) Revoke() error {
	if s.keeper == nil {
		return nil
	}
	return s.keeper.release(s.Value)
}
