package farside

import (
	"context"
	"os"
	"path/filepath"
	"syscall"

	"github.com/creack/pty"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/stage"
)

// policyOf is that of a contract which the near side has settled, for work that keeps no run here.
func (s *server) policyOf(m *machine.Machine, c *contract.Contract, use policy.Use, caller remote.Caller) *policy.Policy {
	for name := range c.Inputs {
		c.Inputs[name] = s.extras(remote.ExtraInputs, name)
	}
	p := policy.Stored(m, c, use)
	p.Side, p.Repo = policy.Far, s.repo()
	p.MoveHome(caller.Home)
	return p
}

// execute is the far half of remote.Exec. The command ends with the connection.
func (s *server) execute(ctx context.Context, stream *remote.Stream, e remote.Execution) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s.update(func() { s.walk = &walk{stop: stop} })
	m := s.machineFor(e.Caller)
	p := s.policyOf(m, e.Contract, policy.ToExec, e.Caller)
	m.Dir = p.Repo.Root
	if filepath.IsLocal(e.Folder) {
		m.Dir = filepath.Join(m.Dir, e.Folder)
		if err := os.MkdirAll(m.Dir, 0o700); err != nil { // The mirror has no checkout to stand in.
			return err
		}
	}
	cmd := stage.Command{
		Args: e.Args, Terminal: e.Terminal != nil,
		Stdout: outputWriter(func(data []byte) error { return stream.Send(remote.Output{Stdout: data}) }),
		Stderr: outputWriter(func(data []byte) error { return stream.Send(remote.Output{Stderr: data}) }),
		Watch:  func(e event.Event) { _ = stream.Send(remote.Output{Event: &e}) },
	}
	stdin, feed, err := openInput(e.Terminal)
	if err != nil {
		return err
	}
	defer stdin.Close()
	cmd.Stdin = stdin
	stream.Then(func() { feedInput(stream, feed) })
	leave, err := s.waitUntilFree(ctx, false, cmd.Watch)
	if err != nil {
		return err
	}
	defer leave()
	exit, err := stage.ExecUnder(ctx, m, p, cmd)
	if err != nil {
		return err
	}
	return stream.Send(remote.Output{Exit: &remote.Exit{Code: exit.Code, Limit: exit.Limit}})
}

type outputWriter func([]byte) error

func (send outputWriter) Write(data []byte) (int, error) { return len(data), send(data) }

// openInput gives the command's standard input and the end that feeds it: a pipe, or a terminal that stands for the person's.
func openInput(terminal *remote.Window) (stdin, feed *os.File, err error) {
	if terminal == nil {
		return os.Pipe()
	}
	if feed, stdin, err = pty.Open(); err == nil {
		resize(feed, terminal)
	}
	return stdin, feed, err
}

func resize(terminal *os.File, to *remote.Window) {
	_ = pty.Setsize(terminal, &pty.Winsize{Rows: uint16(to.Rows), Cols: uint16(to.Columns)}) // It keeps the size that it had.
	_ = syscall.Kill(os.Getpid(), syscall.SIGWINCH)                                          // The sandbox then copies it.
}

func feedInput(stream *remote.Stream, feed *os.File) {
	defer feed.Close()
	for {
		var input remote.Input
		if stream.Receive(&input) != nil || input.End {
			return
		}
		if input.Window != nil {
			resize(feed, input.Window)
		}
		_, _ = feed.Write(input.Data) // A command need not read its input.
	}
}
