package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/git"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// objectsInside is where the job's git finds the pinned history. It is mounted
// read-only, apart from the workspace: git touches a pack when asked to store
// what it already has, and in an overlay that would copy the whole pack.
const objectsInside = "/run/runwarrant/git"

// systemConfig gives every repository inside an author. Any other configuration overrides it.
const systemConfig = "/etc/gitconfig"

// PinOptions say what to pin, and where.
type PinOptions struct {
	// Cache is the folder of all caches.
	Cache string
	// Scratch is a folder of the run's own, for the objects of its change. Empty means the system's.
	Scratch string
	// Commit is a full id, as Resolve gives it.
	Commit string
	// Dirty puts the checkout's uncommitted work in a commit of its own on top, and pins that.
	Dirty bool
	// Bare makes no layers, for a job that runs on another machine.
	Bare bool
	// Private lists host folders that are never taken as such work, should they lie in the checkout.
	Private []string
	// Ecosystems say what is litter, and so is neither such work nor part of a change.
	Ecosystems ecosystem.Set
	// Hide picks the files and folders that the job must not see. HideKey names that choice.
	Hide    func(path string) bool
	HideKey string
	// Packs are files that Pack wrote, whose trees and uncommitted work are brought back.
	Packs []string
	// Subject is that of the commit in which checks see a change.
	Subject string
	// Progress counts files, when a whole checkout has to be made.
	Progress func(done, total int)
}

// Snapshot is a pinned commit. It is safe for concurrent use.
type Snapshot struct {
	Commit, Tree string
	// Uncommitted lists the paths of the uncommitted work that Commit holds, if it does.
	Uncommitted []string
	// Credentials lists the untracked files that were left out of that work because they look like credentials.
	Credentials []string
	// Absent lists the submodules that are empty, as they are in the checkout.
	Absent []string

	repo       *Repo
	entry      *entry
	bare       bool
	hide       func(path string) bool
	ecosystems ecosystem.Set
	// uncommitted is the change from the parent that Uncommitted lists.
	uncommitted []File
	// histories are the cache's copies of the commit, which the user's repository may have lost. They serve until there is an entry.
	histories []string
	// message is that of the commits that CommitLayer makes, and layerCommits has what each holds, by its layer.
	message      string
	layerCommits sync.Map
	// database is made on first use: a sandbox whose changes are thrown away needs none.
	database func() (*database, error)
	opened   *database

	stopRecheck func()
}

// Pin finds the layers of a commit in the cache, or makes them.
func (r *Repo) Pin(ctx context.Context, opts PinOptions) (_ *Snapshot, err error) {
	if !git.IsID(opts.Commit) {
		return nil, fmt.Errorf("%q is not a full commit id", opts.Commit)
	}
	if opts.Cache, err = filepath.Abs(opts.Cache); err != nil {
		return nil, err
	}
	s := &Snapshot{repo: r, bare: opts.Bare, hide: opts.Hide, ecosystems: opts.Ecosystems, stopRecheck: func() {}}
	if opts.Subject != "" {
		s.message = opts.Subject + "\n"
	}
	s.database = sync.OnceValues(func() (*database, error) { return s.openDatabase(opts) })
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if s.bare {
		return s, s.pinBare(ctx, opts)
	}
	want := request{PinOptions: opts, repo: r, snapshot: s}
	want.branch, want.defaultBranch = r.branchesFor(ctx, opts.Commit)
	s.entry = want.cached(ctx)
	if s.entry == nil {
		var release func()
		s.histories, release = want.revisions().historiesOf(ctx, opts.Commit)
		defer release()
	}
	if err := s.loadPacks(ctx, opts.Packs); err != nil {
		return nil, err
	}
	if err := s.stand(ctx, want); err != nil {
		return nil, err
	}
	if restored := len(opts.Packs) > 0 && s.entry.Parent != ""; opts.Dirty && !restored {
		if want.Commit, err = s.commitUncommitted(ctx, opts.Private); err != nil {
			return nil, err
		}
		if err := s.stand(ctx, want); err != nil {
			return nil, err
		}
	}
	s.startRecheck()
	return s, s.listUncommitted(ctx)
}

// stand makes the snapshot that of the requested commit.
func (s *Snapshot) stand(ctx context.Context, want request) error {
	if s.entry == nil || s.entry.Commit != want.Commit {
		next, err := want.obtain(ctx)
		if err != nil {
			return err
		}
		if s.entry != nil {
			s.entry.release()
		}
		s.entry = next
		if s.opened != nil {
			s.opened.Borrow(s.objectDirs()...)
		}
	}
	s.entry.markUsed()
	s.Commit, s.Tree, s.Absent = s.entry.Commit, s.entry.Tree, nil
	for _, m := range s.entry.Modules {
		if m.Tree == "" {
			s.Absent = append(s.Absent, string(m.Path))
		}
	}
	return nil
}

// objectDirs gives what the snapshot's database borrows. Once there is an
// entry the user's objects are not among them, since git touches what it borrows.
func (s *Snapshot) objectDirs() []string {
	if s.entry == nil || s.bare {
		return append([]string{s.repo.objectsDir()}, s.histories...)
	}
	dirs := s.entry.objectDirs()
	for _, m := range s.entry.Modules {
		for _, e := range s.entry.stack() {
			if dir := e.path(partFiles, string(m.Path), ".git", "objects"); m.Tree != "" && exists(dir) {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}

func (s *Snapshot) openDatabase(opts PinOptions) (*database, error) {
	if opts.Scratch != "" {
		if err := os.MkdirAll(opts.Scratch, 0o700); err != nil {
			return nil, err
		}
	}
	dir, err := os.MkdirTemp(opts.Scratch, "objects")
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err != nil {
		return nil, err
	}
	s.opened, err = newDatabase(dir, git.FormatOf(opts.Commit), s.objectDirs()...)
	return s.opened, err
}

// Layers gives the overlay's layers, top first. While their paths stay the
// same, so do their files' times.
func (s *Snapshot) Layers() []string {
	return append([]string{s.entry.path(partGit)}, s.fileLayers()...)
}

func (s *Snapshot) fileLayers() (layers overlay.Stack) {
	for _, e := range s.entry.stack() {
		layers = append(layers, e.path(partFiles))
	}
	return layers
}

// Mounts gives what else the job's git needs.
func (s *Snapshot) Mounts() []sandbox.Mount {
	return []sandbox.Mount{{Target: objectsInside, Source: s.entry.shownObjects()}, {Target: systemConfig, Content: []byte(authorConfig)}}
}

// Env names the revision as the job's git knows it, and the configuration for a git that was built to look elsewhere.
func (s *Snapshot) Env() []string {
	return []string{"RUNWARRANT_BASE=" + s.entry.Head, "GIT_CONFIG_SYSTEM=" + systemConfig}
}

// GitView is a digest of all that the job's git shows: its commit, branches, tags and depth.
func (s *Snapshot) GitView() string { return s.entry.View }

func (s *Snapshot) startRecheck() {
	ctx, cancel := context.WithCancel(context.Background())
	timer := time.AfterFunc(recheckDelay, func() { s.entry.recheck(ctx) })
	s.stopRecheck = func() {
		timer.Stop()
		cancel()
	}
}

// Intact gives a Reason if the layers were damaged, as far as can be told
// without delay. Ask before trusting what ran on them.
func (s *Snapshot) Intact() error {
	if s.entry.sound(context.Background()) {
		return nil
	}
	return event.Reason{
		Code: event.CodeCacheDamaged, Verdict: event.Unverified,
		Message: "the cached checkout in " + safetext.Line(s.entry.dir) + " was changed while the job used it",
		Fix:     "run the job again, which makes a new one",
	}
}

// Close releases the layers and removes the objects of the run's changes.
func (s *Snapshot) Close() error {
	s.stopRecheck()
	var err error
	if s.opened != nil {
		s.opened.Close()
		err = overlay.RemoveAll(s.opened.Dir)
	}
	if s.entry != nil && !s.bare {
		s.entry.release()
	}
	return err
}

// request is one revision as a job wants it.
type request struct {
	PinOptions
	repo     *Repo
	snapshot *Snapshot
	// branch is the one that the job's git is on.
	branch, defaultBranch string
}

func (r request) revisions() revisions { return r.repo.revisions(r.Cache) }

func (r *Repo) revisions(root string) revisions {
	return revisions(cache.Revisions.Path(root, cacheVersion, r.ID))
}

// key covers all that an entry is made from, but for submodules.
func (r request) key() string {
	uid, gid := sandbox.Identity()
	return digest(r.Commit, r.hideKey(), r.branch, r.defaultBranch, string(r.repo.shallow()), r.repo.refs().TagsStamp(), fmt.Sprint(uid, gid))
}

func (r request) hideKey() string {
	if r.Hide == nil {
		return ""
	}
	return digest(r.HideKey)
}

// cached holds the entry that answers the request, or gives nil.
func (r request) cached(ctx context.Context) *entry {
	e := r.revisions().find(ctx, r.key())
	if e != nil && !r.isAnsweredBy(e) {
		e.release()
		return nil
	}
	return e
}

func (r request) isAnsweredBy(e *entry) bool {
	return e.Commit == r.Commit && e.HideKey == r.hideKey() && !slices.ContainsFunc(e.Modules, r.repo.gainedModule)
}

// obtain holds the entry that answers the request. Of many who ask at once, one makes it.
func (r request) obtain(ctx context.Context) (*entry, error) {
	for {
		turn, err := r.revisions().tryBuildLock()
		if e := r.cached(ctx); e != nil {
			turn.Release()
			return e, nil
		}
		if err == nil {
			defer turn.Release()
			return r.buildWithRetry(ctx)
		} else if !errors.Is(err, cache.ErrInUse) {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(25 * time.Millisecond):
		}
	}
}

func (r request) buildWithRetry(ctx context.Context) (*entry, error) {
	e, err := r.build(ctx)
	if _, failed := errors.AsType[*git.Error](err); failed { // The user's git gc may have replaced a pack under it.
		return r.build(ctx)
	}
	return e, err
}

// asRefusal gives a Reason the verdict that fits the step it came from.
func asRefusal(err error, verdict event.Verdict) error {
	var reason event.Reason
	if !errors.As(err, &reason) || reason.Verdict == event.Unanswered {
		return err
	}
	reason.Verdict = verdict
	return reason
}
