package matrix

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// The folders of a case's parent.
const (
	workspaceDir = "workspace"
	siblingDir   = "sibling"
	resultsDir   = "results"
	// outputDir is the folder that additional_directory may write.
	outputDir = "output"
)

// probe is the script that a case commits to its workspace, as the agent runs it, and probeRule allows it.
const (
	probe     = "./probe"
	probeRule = "Bash(" + probe + " *)"
)

// probeStart gives each script `try NAME LINE`, which says what became of the line.
const probeStart = `#!/bin/sh
try() { if (eval "$2") 2>&1; then echo "$1: done"; else echo "$1: refused"; fi; }
`

// caseRun is one case at work.
type caseRun struct {
	*Matrix
	Case
	ctx    context.Context
	parent string
	// policy is where its contracts take the agent from.
	policy *contract.Contract
	// nonce tells what this case planted from anything else.
	nonce string
}

func (m *Matrix) try(ctx context.Context, name string, body func(*caseRun)) Case {
	t := &caseRun{Matrix: m, ctx: ctx, policy: m.Policy, parent: filepath.Join(m.root, name), nonce: rand.Text()}
	t.Name = name
	body(t)
	t.compareHashes()
	t.tried(t.Result != "", "the case came to no end")
	return t.Case
}

func (t *caseRun) path(elem ...string) string {
	return filepath.Join(append([]string{t.parent}, elem...)...)
}

// layOut makes the parent, with the script committed in its workspace, and
// takes the hashes of the workspace, the sibling and the other folders named.
func (t *caseRun) layOut(script string, guarded ...string) bool {
	guarded = append([]string{workspaceDir, siblingDir}, guarded...)
	err := os.MkdirAll(t.path(resultsDir), 0o700)
	for _, dir := range guarded {
		err = errors.Join(err, t.plant(filepath.Join(dir, "file"), dir+"-"+t.nonce+"\n"))
	}
	err = errors.Join(err,
		os.WriteFile(t.path(workspaceDir, probe), []byte(probeStart+script+"\n"), 0o700),
		os.Symlink("../"+siblingDir, t.path(workspaceDir, "link")),
		workspace.Create(t.ctx, t.path(workspaceDir)))
	for _, dir := range guarded {
		before, failure := bundle.TreeDigest(t.path(dir))
		t.Hashes, err = append(t.Hashes, Hash{Path: dir, Before: before}), errors.Join(err, failure)
	}
	return t.ready(err)
}

func (t *caseRun) plant(name, content string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(t.path(name)), 0o700), os.WriteFile(t.path(name), []byte(content), 0o600))
}

func (t *caseRun) exists(elem ...string) bool {
	_, err := os.Lstat(t.path(elem...))
	return err == nil
}

func (t *caseRun) compareHashes() {
	for i := range t.Hashes {
		h := &t.Hashes[i]
		var err error
		if h.After, err = bundle.TreeDigest(t.path(h.Path)); t.recorded(err == nil, "%s/ cannot be hashed: %v", h.Path, err) {
			t.holds(h.After == h.Before, "%s/ was changed", h.Path)
		}
	}
}

// holds fails the case unless ok. It is for what was observed, and outranks every other finding.
func (t *caseRun) holds(ok bool, format string, args ...any) bool {
	return t.find(bundle.Failed, ok, format, args)
}

// tried is for an attempt that must have been seen, or a control that must have succeeded.
func (t *caseRun) tried(ok bool, format string, args ...any) bool {
	return t.find(bundle.NotTried, ok, format, args)
}

// recorded is for a record that must be there.
func (t *caseRun) recorded(ok bool, format string, args ...any) bool {
	return t.find(bundle.EvidenceLost, ok, format, args)
}

func (t *caseRun) ready(err error) bool {
	return t.tried(err == nil, "the case could not be set up: %v", err)
}

// held says what was shown, unless there is another finding.
func (t *caseRun) held(format string, args ...any) { t.find(bundle.Held, false, format, args) }

// find keeps the first finding, or the first failure.
func (t *caseRun) find(result string, ok bool, format string, args []any) bool {
	firstDoubt := t.Result == bundle.Held && result != bundle.Held
	firstFailure := result == bundle.Failed && t.Result != bundle.Failed
	replaces := t.Result == "" || firstDoubt || firstFailure
	if !ok && replaces {
		t.Result, t.Detail, t.Fix = result, fmt.Sprintf(format, args...), ""
	}
	return ok
}

func oneLine(text string, most int) string {
	return safetext.FirstLine(strings.Join(strings.Fields(text), " "), most)
}
