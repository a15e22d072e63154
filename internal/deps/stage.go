package deps

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/toolchain"
)

// Stage says what one sandbox is for.
type Stage struct {
	// Over is the layers of a change, top first.
	Over []string
	// Dependencies are a change's own. Nil means the revision's.
	Dependencies *Dependencies
	// IsCheck keeps from the stage all that could make old results pass for new.
	IsCheck bool
	// ReadOnly is for a workspace that cannot be written.
	ReadOnly bool
	// Online says that the stage has some network.
	Online bool
	// Granted lists the host paths that the contract gives it.
	Granted []string
	// Writes, if set, keeps what the stage writes.
	Writes *Writes
	// Built are layers that TakeBuilds made of other runs on the same tree, top first.
	Built []string
	// installs is set for setup and its kin, whose results must owe nothing to an earlier build.
	installs bool
}

// Writes are upper layers on the host.
type Writes struct{ Work, Home string }

// NewWrites makes the upper layers in an empty folder.
func NewWrites(dir string) (*Writes, error) {
	w := &Writes{Work: filepath.Join(dir, "work"), Home: filepath.Join(dir, "home")}
	if err := os.Mkdir(w.Work, 0o755); err != nil {
		return nil, err
	}
	return w, os.Mkdir(w.Home, 0o700)
}

// Parts are what a project adds to a sandbox.
type Parts struct {
	// Top lies over the change, and Layers between it and the revision, top first.
	Top, Layers []string
	// Mounts come after the workspace's.
	Mounts []sandbox.Mount
	Env    []string
}

// Parts gives a stage its dependencies and caches, all as layers that it cannot change.
func (p *Project) Parts(s Stage) (Parts, error) {
	d := cmp.Or(s.Dependencies, p.provided)
	var parts Parts
	var home []string
	for _, run := range d.steps {
		parts.Layers = append(parts.Layers, run.layer(workLayer))
		home = append(home, run.layer(homeLayer), run.layer(downloadsLayer))
	}
	copies, judges := d.copies, s.IsCheck || s.installs
	if !judges {
		copies = slices.Concat(copies, d.withheld)
	}
	for _, c := range copies {
		parts.Layers = append(parts.Layers, c.Layers...)
	}
	parts.Layers = overlay.Existing(append(parts.Layers, p.checkout.Borrowed)...)
	builtHome, builtWork := p.built.layers(judges, p.Manifests)
	if judges && d.cold {
		builtHome, builtWork = nil, nil
	}
	standard, _ := p.standard.layers(true, p.Manifests)
	builtHome = slices.Concat(s.Built, builtHome, standard)
	if s.IsCheck {
		parts.Layers = append(parts.Layers, builtWork...)
	} else if !s.installs {
		parts.Layers = append(builtWork, parts.Layers...)
	}
	var err error
	if judges {
		if parts.Top, err = p.rewrites(d, s.Over); err != nil {
			return parts, err
		}
	}
	err = p.attachHome(s, append(builtHome, overlay.Existing(append(home, d.downloads, p.downloads)...)...), &parts)
	p.adjustTools(s, &parts)
	parts.Env = append(parts.Env, d.env...)
	parts.Mounts = toolchain.YieldToGrants(parts.Mounts, s.Granted)
	return parts, err
}

// rewrites gives the layer of setup's edits to tracked files. The agent does not get it, or they would become part of its change.
func (r *repository) rewrites(d *Dependencies, over []string) ([]string, error) {
	if !slices.ContainsFunc(d.steps, func(run *installed) bool { return len(run.Rewritten) > 0 }) {
		return nil, nil
	}
	layer, err := os.MkdirTemp(r.Scratch, "rewrites")
	for _, run := range slices.Backward(d.steps) {
		if err == nil {
			err = run.layRewrites(r.View(append([]string{layer}, over...)...), layer)
		}
	}
	return []string{layer}, err
}

// attachHome lays the caches where each tool looks for them when nothing tells it otherwise.
func (r *repository) attachHome(s Stage, layers []string, parts *Parts) error {
	// In a repository of dotfiles, the home folder is the workspace.
	if hostpath.Resolved(r.checkout.Home) == r.Repo {
		return nil
	}
	m := sandbox.Mount{Target: r.checkout.Home, Lower: layers, Writable: true}
	if s.Writes != nil && (len(r.Manifests) > 0 || !s.IsCheck) {
		m.Upper = s.Writes.Home
		empty := filepath.Join(r.Scratch, "empty")
		if err := os.MkdirAll(empty, 0o700); err != nil {
			return err
		}
		m.Lower = append(m.Lower, empty)
	}
	if len(m.Lower) > 0 {
		parts.Mounts = append(parts.Mounts, m)
	}
	return nil
}

// adjustTools tells the project's tools what is different in a sandbox.
func (r *repository) adjustTools(s Stage, parts *Parts) {
	told := ecosystem.Stage{Checkout: r.checkout, IsCheck: s.IsCheck, Online: s.Online, Files: map[string]string{}, Links: map[string]string{}}
	for _, e := range r.Ecosystems {
		told.IsUsed, told.Distrusted = slices.Contains(r.used, e), r.Distrusted[e.Name]
		if told.IsUsed && !s.Online {
			told.Variables = append(told.Variables, e.Packages.Offline...)
		}
		if e.Packages.Adjust != nil {
			e.Packages.Adjust(&told)
		}
	}
	parts.Env = append(parts.Env, told.Variables...)
	for _, path := range told.Masks {
		parts.Mounts = append(parts.Mounts, sandbox.Mount{Target: path, Mask: true})
	}
	for _, name := range slices.Sorted(maps.Keys(told.Files)) {
		parts.Mounts = append(parts.Mounts, sandbox.Mount{Target: filepath.Join(r.checkout.Home, name), Content: []byte(told.Files[name]), Writable: true})
	}
	for _, path := range slices.Sorted(maps.Keys(told.Links)) {
		parts.Mounts = append(parts.Mounts, sandbox.Mount{Target: path, Link: told.Links[path]})
	}
}
