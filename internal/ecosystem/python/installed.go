package python

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// distribution is an installed Python package, as its .dist-info folder records it.
type distribution struct {
	record, name, version string
	// origin is the folder or archive that it was installed from, if that is on this machine.
	origin   string
	editable bool
}

// distributionsIn lists those of an environment or prefix: all, or those whose names pass.
func distributionsIn(prefix string, passes func(name string) bool) (found []distribution) {
	for _, record := range hostpath.Glob(prefix, "lib/{python,pypy}*/{site,dist}-packages/*-*.dist-info") {
		release := strings.TrimSuffix(filepath.Base(record), ".dist-info")
		cut := strings.LastIndexByte(release, '-')
		dist := distribution{record: record, name: normalName(release[:cut]), version: release[cut+1:]}
		if passes != nil && !passes(dist.name) {
			continue
		}
		var direct struct {
			URL string
			Dir struct{ Editable bool } `json:"dir_info"`
		}
		ecosystem.LoadJSON(filepath.Join(record, "direct_url.json"), &direct)
		if address, err := url.Parse(direct.URL); err == nil && address.Scheme == "file" {
			dist.origin, dist.editable = hostpath.Resolved(address.Path), direct.Dir.Editable
		}
		found = append(found, dist)
	}
	return found
}

// hashes maps its files in site-packages to what they held when they were installed.
func (d distribution) hashes() map[string]string {
	reader := csv.NewReader(bytes.NewReader(hostpath.Head(filepath.Join(d.record, "RECORD"), ecosystem.MaxLock)))
	reader.FieldsPerRecord = -1
	rows, _ := reader.ReadAll()
	files := map[string]string{}
	for _, row := range rows {
		isCode := !strings.Contains(row[0], ".dist-info/") && path.Ext(row[0]) != ".pyc"
		if len(row) > 1 && filepath.IsLocal(row[0]) && isCode {
			files[path.Clean(row[0])] = row[1]
		}
	}
	return files
}

func (d distribution) code() []string { return slices.Sorted(maps.Keys(d.hashes())) }

var (
	projectTable = textmatch.Pattern(`(?m)^\[(?:project|tool\.poetry|metadata)\]|\bsetup\(`)
	projectName  = textmatch.Pattern(`(?m)(?:^\s*|setup\(\s*)name\s*=\s*["']?([\w.-]+)`)
)

func (d distribution) isTool() bool {
	isTypeStubs := strings.HasPrefix(d.name, "types-") || strings.HasSuffix(d.name, "-stubs")
	isCommandOrPlugin := d.recordHas("entry_points.txt", "[console_scripts]", "[pytest11]", "[flake8.")
	return isTypeStubs || isCommandOrPlugin || d.recordHas("RECORD", "../bin/")
}

// recordHas reports whether a file of the distribution's record holds any of the texts.
func (d distribution) recordHas(file string, texts ...string) bool {
	return textmatch.ContainsAny(string(hostpath.Head(filepath.Join(d.record, file), 1<<20)), texts...)
}

// sourceOf gives the path in the repository that a package was built from, or nothing.
func sourceOf(c *ecosystem.Checkout, d distribution, projects map[string]string) string {
	if source, inside := hostpath.Rel(d.origin, c.Repo); inside && d.origin != "" && c.Tracked(path.Clean(source)) {
		return path.Clean(source)
	}
	// It may have come through a wheel, or from another checkout.
	if dir := projects[d.name]; dir == "." || d.origin != "" {
		return dir
	}
	return ""
}

// projectsOf maps the names of the tree's Python packages to their folders.
func projectsOf(t *ecosystem.Tree) map[string]string {
	projects := map[string]string{}
	for _, file := range t.Named("pyproject.toml", "setup.cfg", "setup.py") {
		text := t.Read(file)
		if start := projectTable().FindIndex(text); start != nil {
			if m := projectName().FindSubmatch(text[start[0]:]); m != nil {
				projects[normalName(string(m[1]))] = path.Dir(file)
			}
		}
	}
	return projects
}

// editedIn finds a module that is no longer what any package installed.
func editedIn(installed []distribution) (distribution, string) {
	suspects, sound := map[string]distribution{}, map[string]bool{}
	for _, dist := range installed {
		for file, hash := range dist.hashes() {
			want, known := strings.CutPrefix(hash, "sha256=")
			at := filepath.Join(filepath.Dir(dist.record), file)
			// Some packages give a hexadecimal digest, against the standard.
			isStandard := known && len(want) == base64.RawURLEncoding.EncodedLen(sha256.Size)
			if !isStandard || path.Ext(file) != ".py" || !hostpath.Exists(at) {
				continue
			}
			if sum := sha256.Sum256(hostpath.Head(at, 1<<30)); base64.RawURLEncoding.EncodeToString(sum[:]) == want {
				sound[file] = true
			} else if !slices.Contains(installers, dist.name) { // Linux distributions patch those.
				suspects[file] = dist
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(suspects)) {
		if !sound[file] {
			return suspects[file], file
		}
	}
	return distribution{}, ""
}
