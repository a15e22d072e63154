package deps

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

// seeds is what is remembered of a set of lock files.
type seeds struct {
	// Entry is empty if the user had none of it.
	Entry    string
	Watched  map[string]hostpath.Stamp
	Withheld []string
}

// seedSource is a file that names downloads. State changes when it does.
type seedSource struct {
	State any
	read  func() []byte
}

// seedSources lists the lock files, what stands in for one, and the manifests of ecosystems that have none.
func (p *Project) seedSources() map[string]seedSource {
	sources := map[string]seedSource{}
	for file, sum := range p.Manifests {
		if _, isLock := p.Ecosystems.LockReader(file); isLock || p.ecosystemOf(p.revision, file).Packages.Downloads.FromManifests != nil {
			sources[file] = seedSource{sum, func() []byte { return p.read(file) }}
		}
	}
	ignored := func(original, copied string) seedSource {
		return seedSource{hostpath.StampOf(original), func() []byte { return hostpath.Head(copied, ecosystem.MaxLock) }}
	}
	for _, file := range p.checkout.BorrowedFiles {
		if _, isLock := p.Ecosystems.LockReader(file); isLock {
			sources[file] = ignored(filepath.Join(p.Repo, file), filepath.Join(p.checkout.Borrowed, file))
		}
	}
	for _, f := range p.folders {
		if f.rules().LockInside == nil {
			continue
		}
		name := f.rules().LockInside(p.checkout, f.Folder)
		if record := filepath.Join(f.Source, name); name != "" && hostpath.Exists(record) {
			sources[path.Join(f.Name, name)] = ignored(record, record)
		}
	}
	return sources
}

func (r *repository) seedFrom(s *ecosystem.Seeder, sources map[string]seedSource) {
	manifests := map[*ecosystem.Ecosystem][][]byte{}
	for _, file := range slices.Sorted(maps.Keys(sources)) {
		if reader, isLock := r.Ecosystems.LockReader(file); isLock {
			s.TakeAll(reader.Read(sources[file].read()))
		} else {
			e := r.Ecosystems.OfManifest(file)
			manifests[e] = append(manifests[e], sources[file].read())
		}
	}
	for e, contents := range manifests {
		e.Packages.Downloads.FromManifests(s, contents)
	}
}

// seed finds or makes the layer of what the user has already downloaded for the revision.
func (p *Project) seed() error {
	locks := p.seedSources()
	if len(locks) == 0 {
		return nil
	}
	record := p.entries.Path("seeds-" + digest.Key(locks, p.checkout.Home, p.Ecosystems.Relevant(p.checkout.Env)))
	var known seeds
	if cache.Load(record, &known) && hostpath.Unchanged(known.Watched) && (known.Entry == "" || p.takeDownloads(known.Entry)) {
		p.withheld = known.Withheld
		return nil
	}
	draft, err := p.entries.Draft()
	if err != nil {
		return err
	}
	defer p.entries.Discard(draft)
	layer := filepath.Join(p.entries.Path(draft), homeLayer)
	s := p.checkout.Seeder(layer)
	p.seedFrom(s, locks)
	if s.Err != nil {
		return fmt.Errorf("borrowing from your caches: %w", s.Err)
	}
	stale, fresh := known.Entry, seeds{Watched: s.Watched, Withheld: s.Withheld}
	p.withheld = s.Withheld
	if hostpath.Exists(layer) {
		fresh.Entry = "downloads-" + digest.Key(record, s.Watched)
		if err := p.entries.Publish(draft, fresh.Entry, &struct{}{}); err != nil {
			return err
		}
		p.takeDownloads(fresh.Entry)
	}
	cache.Save(record, fresh)
	if stale != "" && stale != fresh.Entry {
		p.entries.Discard(stale)
	}
	return nil
}

// Withheld names the downloads of the user's that the revision asks for and does not get, since they may be private.
func (p *Project) Withheld() []string { return p.withheld }

func (p *Project) takeDownloads(entry string) bool {
	layer := filepath.Join(p.entries.Path(entry), "home")
	if !p.entries.Take(entry, &struct{}{}) {
		return false
	}
	p.downloads = layer
	return true
}

// reuseDownloads lays out what the command fetched when it last ran.
func (p *Project) reuseDownloads(family, into string) error {
	for _, entry := range p.newestOf(family) {
		if earlier := (&installed{dir: p.entries.Path(entry)}); p.entries.Take(entry, earlier) && !earlier.Failed {
			return p.linkDownloads(earlier, into)
		}
	}
	return nil
}

// linkDownloads lays out what a run fetched.
func (l languages) linkDownloads(i *installed, into string) error {
	caches := ecosystem.Gather(l.set, func(e *ecosystem.Ecosystem) []string { return e.Packages.Downloads.Caches })
	for _, layer := range []string{i.layer(downloadsLayer), i.layer(homeLayer)} {
		for _, pattern := range caches {
			for _, dir := range hostpath.Glob(layer, pattern) {
				if name := dir[len(layer)+1:]; overlay.IsPlainDir(layer, name) {
					if err := overlay.Flatten(dir, filepath.Join(into, name)); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}
