package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

// lastWords is how long output may still take to arrive once the context has ended.
const lastWords = 2 * time.Second

// streams relays a sandbox's input and output. The caller's own descriptors never
// go inside: through /proc, a process could open their files anew with more rights.
type streams struct {
	files *inheritance
	// unusedID is set if that id must own the pipes, for the command to open /dev/stdout.
	unusedID bool
	setupErr error

	outputs         map[int]io.Writer
	input           *os.File
	restoreTerminal func()

	relays   sync.WaitGroup
	mu       sync.Mutex
	writeErr error
}

// connect returns what the command gets as its standard streams.
func (s *streams) connect(spec *Spec) [3]int {
	stdio := [3]int{noStream, noStream, noStream}
	if spec.Terminal {
		stdio[0] = ptyStream
	} else if spec.Stdin != nil {
		s.input, stdio[0] = s.pipe(1)
	}
	for i, w := range []io.Writer{spec.Stdout, spec.Stderr} {
		goesToTerminal := spec.Terminal && (i == 0 || isTerminal(w) || sameWriter(w, spec.Stdout))
		if goesToTerminal {
			stdio[i+1] = ptyStream
		} else {
			stdio[i+1] = s.output(w)
		}
	}
	return stdio
}

func sameWriter(a, b io.Writer) bool {
	fileA, okA := a.(*os.File)
	fileB, okB := b.(*os.File)
	if okA && okB {
		infoA, errA := fileA.Stat()
		infoB, errB := fileB.Stat()
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}

// pipe returns our end, 0 to read or 1 to write, and the number of the other in init.
func (s *streams) pipe(ours int) (*os.File, int) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		s.setupErr = os.NewSyscallError("pipe", err)
		return nil, noStream
	}
	if s.unusedID {
		s.setupErr = errors.Join(s.setupErr, unix.Fchown(ends[0], spawn.UnusedID, spawn.UnusedID))
	}
	_ = unix.SetNonblock(ends[ours], true)
	return os.NewFile(uintptr(ends[ours]), "pipe"), s.files.add(ends[1-ours])
}

// output returns a descriptor in init whose data goes to w.
func (s *streams) output(w io.Writer) int {
	if w == nil {
		return noStream
	}
	// One pipe for one writer keeps the order, and spares the writer concurrent calls.
	for inside, other := range s.outputs {
		if sameWriter(w, other) {
			return inside
		}
	}
	pipe, inside := s.pipe(0)
	if pipe != nil {
		s.outputs[inside] = w
		s.relay(w, pipe)
	}
	return inside
}

// relay copies until every writer inside is gone. If w fails, they get a broken pipe.
func (s *streams) relay(w io.Writer, from *os.File) {
	s.relays.Go(func() {
		defer from.Close()
		chunk := make([]byte, 32<<10)
		for {
			n, err := from.Read(chunk)
			if err != nil {
				return
			}
			if _, err := w.Write(chunk[:n]); err != nil {
				s.noteWriteError(err)
				return
			}
		}
	})
}

// noteWriteError keeps quiet about a reader that has only lost interest.
func (s *streams) noteWriteError(err error) {
	if errors.Is(err, unix.EPIPE) || errors.Is(err, io.ErrClosedPipe) || errors.Is(err, os.ErrClosed) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.writeErr = fmt.Errorf("cannot pass on the sandbox's output: %w", err)
}

// feed starts the input. Nothing waits for it, since the reader may never end.
func (s *streams) feed(r io.Reader) {
	if s.input == nil {
		return
	}
	go func() {
		// Hidden from io.Copy, files are not spliced: a splice that waits holds the pipe's lock.
		_, _ = io.Copy(struct{ io.Writer }{s.input}, struct{ io.Reader }{r})
		if s.restoreTerminal == nil {
			_ = s.input.Close()
		}
	}()
}

// drain waits for a slow writer as long as ctx lasts.
func (s *streams) drain(ctx context.Context) error {
	drained := make(chan struct{})
	go func() {
		s.relays.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-ctx.Done():
		select {
		case <-drained:
		case <-time.After(lastWords):
		}
	}
	if s.input != nil {
		_ = s.input.Close()
	}
	if s.restoreTerminal != nil {
		s.restoreTerminal()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.writeErr
}
