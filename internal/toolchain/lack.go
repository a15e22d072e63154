package toolchain

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/manifest"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

const installFix = "have setup install the dependencies, or install the new ones in your checkout and verify again"

// lackSigns are what tools print when a package is neither installed nor within reach.
func lackSigns(ecosystem manifest.Ecosystem) []string {
	return map[manifest.Ecosystem][]string{
		manifest.Go:     {"disabled by GOPROXY=off", "inconsistent vendoring", "missing go.sum entry", "toolchain not available", "/@v/"},
		manifest.Node:   {"Cannot find module", "Cannot find package", "Failed to resolve import", "Failed to load url", "ENOTCACHED", ": not found"},
		manifest.Python: {"No module named", "No matching distribution", "network was disabled"},
		manifest.Rust:   {"--offline", "offline mode", "failed to download", "failed to get `"},
		manifest.Java:   {"offline mode", "Could not transfer artifact", "Could not GET"},
		manifest.Other:  {"Could not find gem", "in locally installed gems", "is not installed"},
	}[ecosystem]
}

// Lacks reports whether the output of a failed command shows that a package of the ecosystem is missing.
func Lacks(ecosystem manifest.Ecosystem, output string) bool {
	return textmatch.ContainsAny(output, lackSigns(ecosystem)...)
}

// Watch looks through a check's output for signs that it lacks a package which
// the change asks for. Call the result if the check fails: an error means that
// its failure says nothing about the change. A forged sign can only turn a
// rejection into that.
func (d *Dependencies) Watch(outputs ...*io.Writer) (lack func(check string) error) {
	w := &signWatcher{}
	if d != nil && len(d.unmet) > 0 {
		for _, file := range d.unmet {
			w.signs = append(w.signs, lackSigns(manifest.Of(file))...)
		}
		// Outputs that were one writer stay one, and so keep their order.
		watched := map[io.Writer]io.Writer{nil: w}
		for _, output := range outputs {
			if watched[*output] == nil {
				watched[*output] = io.MultiWriter(*output, w)
			}
			*output = watched[*output]
		}
	}
	return func(check string) error {
		if w.seen == "" {
			return nil
		}
		return event.Reason{
			Code: codeDependencies, Verdict: event.Unverified, Paths: d.unmet, Check: check, Fix: installFix,
			Message: fmt.Sprintf("the change edits %s, and check %s fails for want of a package that is not here (%q)",
				strings.Join(d.unmet, ", "), check, w.seen),
		}
	}
}

type signWatcher struct {
	signs []string

	mu   sync.Mutex
	last []byte
	seen string
}

func (w *signWatcher) Write(p []byte) (int, error) {
	const longestSign = 64
	w.mu.Lock()
	defer w.mu.Unlock()
	text := append(w.last, p...)
	for _, sign := range w.signs {
		if w.seen == "" && bytes.Contains(text, []byte(sign)) {
			w.seen = sign
		}
	}
	w.last = bytes.Clone(text[max(len(text)-longestSign, 0):])
	return len(p), nil
}
