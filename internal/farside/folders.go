package farside

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/parcel"
	"github.com/runwarrant/runwarrant/internal/remote"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// folders is the folder that holds all that other machines have sent to this account:
//
//	state/        a store of its own: the signing key, the cache, and each run until it has been fetched
//	state/files/  inputs and held-out files by their content, so that each is sent once
//	repos/NAME/   a mirror of each repository
//	visits/ID/    a job's socket, and the files that it needs beside its run
//	machine.lock  shared by the jobs at work, and held alone by one that has the machine to itself
type folders string

func foldersOf(own *store.Store) folders { return folders(filepath.Join(own.Home, "far-side")) }

func (f folders) path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

func (f folders) store() *store.Store {
	return &store.Store{Home: f.path("state"), Cache: f.path("state", "cache")}
}

func (f folders) files() string { return f.path("state", "files") }

// keepFor is how long a file that no job has used again, or a run that no one has fetched, stays.
const keepFor = 30 * 24 * time.Hour

// sweep removes what has outlived keepFor. What it cannot remove, the next sweep tries again.
func (f folders) sweep() {
	for _, dir := range []string{f.files(), f.path("visits"), f.store().RunsDir()} {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepFor {
				_ = overlay.RemoveAll(filepath.Join(dir, entry.Name()))
			}
		}
	}
}

func (s *server) makeVisit() (err error) {
	if s.run != "" {
		if !filepath.IsLocal(s.run) {
			return fmt.Errorf("%q is not a run's id", s.run)
		}
		s.visit = s.folders.path("visits", s.run)
		return os.MkdirAll(s.visit, 0o700)
	}
	if err := os.MkdirAll(s.folders.path("visits"), 0o700); err != nil {
		return err
	}
	s.visit, err = os.MkdirTemp(s.folders.path("visits"), "command-")
	return err
}

func (s *server) extras(names ...string) string {
	return filepath.Join(append([]string{s.visit, "extras"}, names...)...)
}

// takeCommit is the far half of Link.SendCommit.
func (s *server) takeCommit(ctx context.Context, stream *remote.Stream, offer remote.Offer) error {
	root := s.folders.path("repos", offer.Name, offer.Folder)
	if offer.Path != "" {
		if !filepath.IsLocal(offer.Path) {
			return fmt.Errorf("%q is not a submodule's path", offer.Path)
		}
		root = filepath.Join(s.repo().Root, offer.Path)
	}
	mirror, err := workspace.OpenMirror(ctx, root, offer.Offer)
	if err != nil {
		return err
	}
	defer mirror.Close()
	if offer.Path == "" {
		s.update(func() { s.mirror = mirror.Repo })
	}
	if mirror.IsComplete() {
		return stream.Send(remote.MirrorState{Complete: true})
	}
	tips, err := mirror.Tips(ctx)
	if err != nil {
		return err
	}
	var sending remote.Sending
	if err := errors.Join(stream.Send(remote.MirrorState{Tips: tips}), stream.Receive(&sending)); err != nil {
		return err
	}
	if err := takeLFS(stream, mirror, mirror.LackingLFS(sending.LFS)); err != nil {
		return err
	}
	if err := stream.ReceiveBytes(func(pack io.Reader) error { return mirror.Add(ctx, pack, sending.Tags) }); err != nil {
		return err
	}
	if sending.Complete {
		if err := mirror.MarkComplete(); err != nil {
			return err
		}
	}
	return stream.Send(nil)
}

func takeLFS(stream *remote.Stream, mirror *workspace.Mirror, names []string) error {
	err := stream.Send(names)
	for i := 0; i < len(names) && err == nil; i++ {
		err = stream.ReceiveBytes(func(content io.Reader) error { return storeLFS(mirror.LFSPath(names[i]), content) })
	}
	return err
}

func storeLFS(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return hostpath.CopyWhole(path, 0o600, content)
}

func (s *server) repo() (mirror *workspace.Repo) {
	s.update(func() { mirror = s.mirror })
	return mirror
}

// takeFiles is the far half of Link.SendRun and Link.SendExtras.
func (s *server) takeFiles(_ context.Context, stream *remote.Stream, to remote.Destination) (err error) {
	isLasting := func(entry parcel.Entry) bool { return isGiven(entry) || to == remote.ToExtras && !entry.IsDir }
	fill := func(dir string) error { return s.folders.receive(stream, dir, isLasting) }
	if to == remote.ToRun {
		s.update(func() { s.walk = nil })
		_, err = s.machine.Store.Import(s.run, fill)
	} else if err = errors.Join(os.RemoveAll(s.extras()), os.Mkdir(s.extras(), 0o700)); err == nil {
		err = fill(s.extras())
	}
	if err != nil {
		return err
	}
	return stream.Send(nil)
}

// isGiven reports whether an entry is an input or a held-out file. A walk writes to the rest of a run's folder, so only these can be shared with the next job.
func isGiven(entry parcel.Entry) bool {
	return !entry.IsDir && (entry.Top() == store.InputsDir || entry.Top() == store.HeldDir)
}

// receive fills dir, and keeps the lasting files for later jobs.
func (f folders) receive(stream *remote.Stream, dir string, isLasting func(parcel.Entry) bool) error {
	now := time.Now()
	entries, err := stream.ReceiveFolder(dir, func(entry parcel.Entry) string {
		kept := filepath.Join(f.files(), entry.Content)
		if !isLasting(entry) || os.Chtimes(kept, now, now) != nil {
			return ""
		}
		return kept
	})
	if err := errors.Join(err, os.MkdirAll(f.files(), 0o700)); err != nil {
		return err
	}
	for _, entry := range entries {
		if !isLasting(entry) {
			continue
		}
		// On the disk first, or a crash could leave a file under the name of a content that it lacks.
		kept := filepath.Join(f.files(), entry.Content)
		if _, err := os.Lstat(kept); err != nil && hostpath.Sync(entry.In(dir)) == nil {
			_ = os.Link(entry.In(dir), kept) // If it fails, the file is sent again.
		}
	}
	return nil
}

// sendRun sends the run's folder home.
func (s *server) sendRun(_ context.Context, stream *remote.Stream, _ any) error {
	run, err := s.machine.Store.Find(s.run)
	if err != nil {
		return err
	}
	entries, err := parcel.List(run.Dir)
	if err != nil {
		return err
	}
	return stream.SendFolder(run.Dir, entries)
}

// forget removes a run that has come home.
func (s *server) forget(_ context.Context, stream *remote.Stream, _ any) error {
	if err := errors.Join(s.machine.Store.Remove(s.run), os.RemoveAll(s.visit)); err != nil {
		return err
	}
	s.folders.sweep()
	return stream.Send(nil)
}
