// Package e2e tests the built binary as a user would, one folder of scripts a subject.
package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// binDir holds the runwarrant that TestMain built.
var binDir string

func TestMain(m *testing.M) {
	os.Exit(buildAndRun(m))
}

func buildAndRun(m *testing.M) int {
	// Programs that are already built, such as a package's or the race detector's.
	if binDir = os.Getenv("RUNWARRANT_TEST_BIN"); binDir != "" {
		return m.Run()
	}
	var err error
	if binDir, err = os.MkdirTemp("", "runwarrant-bin"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(binDir) }()
	if err := build("runwarrant"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// build puts a program in binDir, unless it is there.
func build(program string) error {
	if _, err := os.Stat(filepath.Join(binDir, program)); err == nil {
		return nil
	}
	// Stripped as a release is: that links faster, and leaves less to send in each test of --on.
	cmd := exec.Command("go", "build", "-tags=netgo,osusergo", "-ldflags=-s -w", "-o", binDir, "../cmd/"+program)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, out)
	}
	return nil
}

type commands = map[string]func(ts *testscript.TestScript, neg bool, args []string)

// runScripts runs testdata/<subject>/*.txtar with the common commands and the subject's own.
func runScripts(t *testing.T, subject string, own ...commands) {
	t.Helper()
	t.Parallel() // Or the next subject would wait for this one's slowest script.
	cmds := commands{"exits": cmdExits, "commit": cmdCommit, "field": cmdField, "model": cmdModel}
	for _, more := range own {
		for name, cmd := range more {
			cmds[name] = cmd
		}
	}
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", subject),
		Cmds:                cmds,
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(env.Vars, userEnv(home)...)
			env.Values[modelSlot{}] = &modelSlot{}
			return os.MkdirAll(home, 0o700)
		},
	})
}

// userEnv is the environment of a person with that home folder and no credentials.
func userEnv(home string) []string {
	return []string{
		"PATH=" + binDir + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + home,
		"RUNWARRANT_HOME=" + filepath.Join(home, "state"),
		"TOOLS=" + os.Getenv("RUNWARRANT_TOOLS"),
		"GIT_CONFIG_NOSYSTEM=1",
		"GO_TELEMETRY_CHILD=2",             // Or go leaves a process that writes to the home folder.
		"npm_config_update_notifier=false", // Or npm asks its registry for a newer npm.
		"GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// cmdExits is "exits CODE PROGRAM ARG...": exec, with the exact status asserted.
func cmdExits(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	got := 0
	if err := ts.Exec(args[1], args[2:]...); err != nil {
		failed, ok := err.(*exec.ExitError) //nolint:errorlint // Exec returns it unwrapped.
		if !ok {
			ts.Fatalf("%v", err)
		}
		got = failed.ExitCode()
	}
	if got != want {
		ts.Fatalf("exit status %d, want %d", got, want)
	}
}

// cmdCommit is "commit": it makes the current folder a repository and commits all of it.
func cmdCommit(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("sh", "-c", "git init -q -b main && git add -A && git commit -q --allow-empty -m change"))
}

// cmdField is "field FILE A.0.B REGEXP [VARIABLE]": the whole JSON value at that
// path must match, and is kept in the variable. FILE may be stdout. A missing
// key fails, but for "LIST.N null", which says that the list ends before N.
func cmdField(ts *testscript.TestScript, neg bool, args []string) {
	var value any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), &value))
	for key := range strings.SplitSeq(args[1], ".") {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[key]
		case []any:
			i, err := strconv.Atoi(key)
			if value, found = nil, args[2] == "null" && err == nil; err == nil && i < len(parent) {
				value, found = parent[i], true
			}
		}
		if !found {
			ts.Fatalf("%s has no %s: there is no %q", args[0], args[1], key)
		}
	}
	text, isString := value.(string)
	if !isString {
		encoded, err := json.Marshal(value)
		ts.Check(err)
		text = string(encoded)
	}
	if regexp.MustCompile("(?s)^(?:"+args[2]+")$").MatchString(text) == neg {
		ts.Fatalf("%s = %s, want match of %q to be %v", args[1], text, args[2], !neg)
	}
	if len(args) > 3 {
		ts.Setenv(args[3], text)
	}
}
