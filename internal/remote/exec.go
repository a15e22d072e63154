package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"golang.org/x/term"

	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/interrupt"
	"github.com/runwarrant/runwarrant/internal/machine"
	"github.com/runwarrant/runwarrant/internal/policy"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/stage"
)

// Exec is stage.Exec, on the caller's other machine.
func Exec(ctx context.Context, m *machine.Machine, cmd stage.Command) (sandbox.Exit, error) {
	p, err := policy.Open(ctx, m, cmd.File, policy.ToExec, contract.Options{})
	if err != nil {
		return sandbox.Exit{}, err
	}
	tell := func(notes ...event.Note) {
		for _, note := range notes {
			cmd.Watch(event.Event{Kind: event.KindNote, Subject: string(note.Code), Message: note.Message})
		}
	}
	p.Side = policy.Near
	if p.Refusal == nil {
		tell(p.Notes...)
	}
	if refusals := p.Admit(ctx, false); len(refusals) > 0 {
		return sandbox.Exit{}, refusals[0]
	}
	if p.Contract.Revision, err = p.Revision(ctx); err != nil {
		return sandbox.Exit{}, err
	}
	secrets := stage.NewSecrets(m, p)
	defer func() { tell(secrets.Revoke()...) }()
	if err := secrets.Obtain(ctx, stage.Ahead{}); err != nil {
		return sandbox.Exit{}, err
	}
	link, err := Dial(ctx, m, m.On(), "", func(message string) { tell(event.Note{Message: message}) })
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer link.Close()
	if err := link.prepare(ctx, m, p, p.Contract.Revision); err != nil {
		return sandbox.Exit{}, err
	}
	// A command gets nothing of the checks or the MCP servers, so neither does the machine.
	c := *p.Contract
	c.Verify.Checks, c.MCP = nil, nil
	execution := Execution{Caller: CallerOf(secrets.Machine, &c), Contract: &c, Args: cmd.Args}
	execution.Folder, _ = filepath.Rel(p.Repo.Root, hostpath.Real(m.Dir))
	if cmd.Terminal {
		execution.Terminal = windowOf(os.Stdin)
		execution.Caller.Variables = append(execution.Caller.Variables, "TERM="+m.Getenv("TERM"))
	}
	exit, err := link.execute(ctx, execution, cmd)
	if errors.Is(err, ErrLost) {
		err = fmt.Errorf("%s: %w", link.Host, err)
	}
	return exit, err
}

// prepare admits the far machine, and sends it the commit and the inputs.
func (l *Link) prepare(ctx context.Context, m *machine.Machine, p *policy.Policy, commit string) error {
	defer context.AfterFunc(ctx, l.Close)()
	if err := p.AdmitFar(l.Runtime); err != nil {
		return err
	}
	scratch, remove, err := m.Store.NewScratch()
	if err != nil {
		return err
	}
	defer remove()
	if err := l.SendCommit(ctx, m.Store, p.Repo, commit); err != nil {
		return err
	}
	return l.SendExtras(scratch, policy.Personal{}, p.Contract.Inputs)
}

func (l *Link) execute(ctx context.Context, execution Execution, cmd stage.Command) (sandbox.Exit, error) {
	s, err := l.Open(CallExec, execution)
	if err != nil {
		return sandbox.Exit{}, err
	}
	defer s.Close()
	defer interrupt.Hold()()
	// On a stream of its own, since the command may not be reading its input.
	defer context.AfterFunc(ctx, func() { _ = l.Ask(CallStop, event.Reason{}, nil) })()
	if cmd.Terminal {
		restore, err := shareTerminal(s)
		if err != nil {
			return sandbox.Exit{}, err
		}
		defer restore()
	}
	go func() {
		if cmd.Stdin != nil {
			_, _ = io.Copy(inputWriter{s}, cmd.Stdin) // However it ends, the command's input has.
		}
		_ = s.Send(Input{End: true})
	}()
	for {
		var out Output
		if err := s.Receive(&out); err != nil {
			return sandbox.Exit{}, err
		}
		switch {
		case out.Exit != nil:
			return sandbox.Exit{Code: out.Exit.Code, Limit: out.Exit.Limit}, nil
		case out.Event != nil:
			cmd.Watch(*out.Event)
		case out.Stdout != nil:
			_, err = cmd.Stdout.Write(out.Stdout)
		default:
			_, err = cmd.Stderr.Write(out.Stderr)
		}
		if err != nil { // As after `| head`. Ending the connection ends the command.
			return sandbox.Exit{Code: 128 + int(syscall.SIGPIPE)}, nil // A command's status says so.
		}
	}
}

type inputWriter struct{ *Stream }

func (w inputWriter) Write(data []byte) (int, error) { return len(data), w.Send(Input{Data: data}) }

// shareTerminal passes each key as it is typed, and each change of size.
func shareTerminal(s *Stream) (restore func(), err error) {
	before, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, fmt.Errorf("cannot take over the terminal: %w", err)
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			_ = s.Send(Input{Window: windowOf(os.Stdin)}) // The reader learns of a lost connection.
		}
	}()
	return func() {
		signal.Stop(resized)
		close(resized)
		_ = term.Restore(int(os.Stdin.Fd()), before)
	}, nil
}

func windowOf(terminal *os.File) *Window {
	columns, rows, _ := term.GetSize(int(terminal.Fd())) // With none, programs assume the usual size.
	return &Window{Rows: rows, Columns: columns}
}
