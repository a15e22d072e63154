package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/safetext"
)

// git is a way to call the git program: where, and with what environment.
type git struct {
	dir     string
	env     []string
	options []string
	// stderr, if set, also gets what git says there.
	stderr io.Writer
	// terminal lets git ask the user for a password.
	terminal bool
}

// privateGit knows nothing of the user: no configuration, hooks or attributes.
func privateGit(gitDir string) git {
	return git{dir: gitDir, env: []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_DIR=" + gitDir, "GIT_FLUSH=1",
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1",
		// Or glibc hands zlib's memory back to the kernel after each object, which can double git's time.
		"MALLOC_TRIM_THRESHOLD_=33554432", "MALLOC_MMAP_THRESHOLD_=4194304",
	}}
}

// userGit has the user's configuration, but no variable that points at another repository.
func userGit(root string) git {
	redirects := []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_INDEX_VERSION", "GIT_OBJECT_DIRECTORY",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NAMESPACE", "GIT_PREFIX", "GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_CONFIG",
	}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(redirects, name) || strings.HasPrefix(name, "GIT_") && strings.HasSuffix(name, "_PATHSPECS")
	})
	return git{dir: root, env: append(env, "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0")}
}

// readOnly keeps the user's git from starting hooks and monitors, and from fetching.
func (g git) readOnly() git {
	return g.config("core.fsmonitor=false", "core.hooksPath="+os.DevNull).with("GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none", "LC_ALL=C")
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) config(settings ...string) git {
	for _, setting := range settings {
		g.options = slices.Concat(g.options, []string{"-c", setting})
	}
	return g
}

// in gives git a work tree and an index.
func (g git) in(workTree, index string) git {
	g.dir = workTree
	return g.with("GIT_WORK_TREE="+workTree, "GIT_INDEX_FILE="+index)
}

// gitError is a call of git that did not exit 0.
type gitError struct {
	verb, said string
	code       int
}

func (e *gitError) Error() string { return "git " + e.verb + ": " + e.said }

// exitedWith reports whether err is git's answer with that status.
func exitedWith(err error, code int) bool {
	var failed *gitError
	return errors.As(err, &failed) && failed.code == code
}

func (g git) pipe(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	said := safetext.Tail{Size: maxSaid}
	cmd := exec.CommandContext(ctx, "git", slices.Concat(g.options, args)...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = g.dir, g.env, stdin, stdout, &said
	cmd.WaitDelay = 5 * time.Second
	if g.stderr != nil {
		cmd.Stderr = io.MultiWriter(&said, g.stderr)
	}
	if !g.terminal {
		cmd.SysProcAttr = dependentProcess()
	}
	// The signal that ends git with us follows the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Run()
	var exit *exec.ExitError
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // A helper, such as ssh's master, may keep the pipes.
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return noGit("git is not on PATH")
	case errors.As(err, &exit):
		if said.String() == "" {
			_, _ = said.Write([]byte(exit.Error()))
		}
		return &gitError{verb: args[0], said: oneLine(said.String()), code: exit.ExitCode()}
	}
	return fmt.Errorf("git %s: %w", args[0], err)
}

func (g git) output(ctx context.Context, stdin string, args ...string) (string, error) {
	var in io.Reader
	if stdin != "" {
		in = strings.NewReader(stdin)
	}
	var out strings.Builder
	err := g.pipe(ctx, in, &out, args...)
	return out.String(), err
}

// line runs git for its one line of output, if it has any.
func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.output(ctx, "", args...)
	return strings.TrimSuffix(out, "\n"), err
}

// maxSaid is how much of a failed program's standard error is kept.
const maxSaid = 2048

// oneLine gives what a program said as one safe line, without progress or passwords in addresses.
func oneLine(said string) string {
	var lines []string
	for line := range strings.Lines(said) {
		line = strings.TrimSpace(line)
		if line = line[strings.LastIndexByte(line, '\r')+1:]; len(line) > 0 {
			lines = append(lines, line)
		}
	}
	return safetext.Line(withoutPasswords(strings.Join(lines, "; ")))
}

func withoutPasswords(text string) string {
	return regexp.MustCompile(`://[^/\s]*@`).ReplaceAllString(text, "://")
}

// conversation is a git that answers questions until it is closed.
type conversation struct {
	ask    *os.File
	answer *bufio.Reader
	// end stops git and gives the error that it ended with.
	end func() error
}

// converse outlives any one caller's context, so that a cancelled job can still be frozen.
func (g git) converse(args ...string) (*conversation, error) {
	stdin, ask, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answer, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close(), ask.Close())
	}
	ended := make(chan error, 1)
	go func() {
		err := g.pipe(context.Background(), stdin, stdout, args...)
		_, _ = stdin.Close(), stdout.Close()
		ended <- err
	}()
	return &conversation{ask: ask, answer: bufio.NewReaderSize(answer, 64<<10), end: func() error {
		_, _ = ask.Close(), answer.Close()
		return <-ended
	}}, nil
}

// fields splits output whose every field ends with a NUL.
func fields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// terminated is the input in which end follows every item.
func terminated(items []string, end string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, end) + end
}
