package toolchain

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/manifest"
	"github.com/runwarrant/runwarrant/internal/sandbox"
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
}

// Writes are upper layers on the host.
type Writes struct {
	Work, Home string
	// folders holds one for each dependency folder, by the digest of its name.
	folders string
}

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
	// Layers lie between the change and the revision, top first.
	Layers []string
	// Mounts come after the workspace's.
	Mounts []sandbox.Mount
	Env    []string
}

// Parts gives a stage its dependencies and caches, all as layers that it cannot change.
func (p *Project) Parts(s Stage) (Parts, error) {
	d := s.Dependencies
	if d == nil {
		d = &Dependencies{installed: p.installed}
	}
	home, work := p.built.layers(s.IsCheck, p.hasCrate)
	parts := Parts{Layers: slices.Concat(work, present(d.installed.layer("work"), p.borrowed))}
	for _, f := range p.folders {
		if d.installed != nil && slices.Contains(d.installed.Replaced, f.name) {
			continue
		}
		m := sandbox.Mount{Target: filepath.Join(p.Repo, f.name), Writable: !s.ReadOnly, Removable: true}
		// A patch may add files even here, and what is verified must be what is applied.
		for _, layer := range slices.Concat(s.Over, present(d.removed)) {
			if isPlainDir(layer, f.name) {
				m.Lower = append(m.Lower, filepath.Join(layer, f.name))
			}
		}
		m.Lower = append(m.Lower, present(d.installed.layer("folders", digest.Key(f.name)), f.source)...)
		if s.Writes != nil && s.Writes.folders != "" {
			m.Upper = filepath.Join(s.Writes.folders, digest.Key(f.name))
			if err := os.MkdirAll(m.Upper, 0o755); err != nil {
				return parts, err
			}
		}
		parts.Mounts = append(parts.Mounts, m)
		if config := filepath.Join(f.source, "pip.conf"); f.isVenv() && holdsCredential(string(head(config, maxScript))) {
			parts.Mounts = append(parts.Mounts, sandbox.Mount{Target: filepath.Join(m.Target, "pip.conf"), Mask: true})
		}
	}
	home = slices.Concat(home, present(d.installed.layer("home"), d.downloads, p.downloads))
	var own Parts
	err := p.attachHome(s, home, &own)
	p.adjustTools(s, &own)
	parts.Mounts, parts.Env = append(parts.Mounts, YieldToGrants(own.Mounts, s.Granted)...), own.Env
	return parts, err
}

// attachHome lays the caches where each tool looks for them when nothing tells it otherwise.
func (p *Project) attachHome(s Stage, layers []string, parts *Parts) error {
	// In a repository of dotfiles, the home folder is the workspace.
	if realPath(p.home) == p.Repo {
		return nil
	}
	m := sandbox.Mount{Target: p.home, Lower: layers, Writable: true}
	if s.Writes != nil && (len(p.manifests) > 0 || !s.IsCheck) {
		m.Upper = s.Writes.Home
		empty := filepath.Join(p.Scratch, "empty")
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
func (p *Project) adjustTools(s Stage, parts *Parts) {
	file := func(name, text string) {
		parts.Mounts = append(parts.Mounts, sandbox.Mount{Target: filepath.Join(p.home, name), Content: []byte(text), Writable: true})
	}
	offline := func(variables ...string) {
		if !s.Online {
			parts.Env = append(parts.Env, variables...)
		}
	}
	if p.uses(manifest.Go) {
		file(goCache+"/trim.txt", strconv.FormatInt(time.Now().Unix(), 10))
		// Go would repeat an old result for a test whose child processes read a changed file.
		if s.IsCheck {
			file(goCache+"/testexpire.txt", fmt.Sprintln(time.Now().UnixNano()))
		}
		offline("GOPROXY=off")
	}
	if p.uses(manifest.Rust) {
		offline("CARGO_NET_OFFLINE=true")
	}
	if p.uses(manifest.Python) {
		offline("UV_OFFLINE=1", "PIP_RETRIES=0", "PIP_DISABLE_PIP_VERSION_CHECK=1")
		if !s.Online && slices.ContainsFunc(p.folders, folder.isVenv) && !p.HasSetup {
			parts.Env = append(parts.Env, "UV_NO_SYNC=1") // to build the project again, it would need its build tools
		}
	}
	if p.uses(manifest.Node) {
		parts.Env = append(parts.Env, "npm_config_update_notifier=false")
		offline("npm_config_prefer_offline=true", "npm_config_fetch_retries=0", "npm_config_audit=false")
		// Jest keeps its cache in the temporary folder, under the user's id in base 36.
		uid, _ := sandbox.Identity()
		file(jestCache+"/.keep", "\n")
		parts.Mounts = append(parts.Mounts, sandbox.Mount{Target: "/tmp/jest_" + strconv.FormatInt(int64(uid), 36), Link: filepath.Join(p.home, jestCache)})
		if len(p.named("pnpm-lock.yaml")) > 0 {
			file(".config/pnpm/rc", "store-dir="+filepath.Join(p.home, pnpmStore)+"\npackage-import-method=copy\nverify-deps-before-run=false\n")
		}
	}
	if p.uses(manifest.Java) && !s.Online {
		file(".m2/settings.xml", "<settings><offline>true</offline></settings>\n")
		file(".gradle/init.d/offline.gradle", "gradle.startParameter.offline = true\n")
	}
}
