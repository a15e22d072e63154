package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/git"
)

// Any write, deletion or creation moves a ctime past the entry's seal, and a
// crash that loses data changes the sizes. Looking costs an lstat a file, so a
// large checkout is looked at beside a job, not before it.
const (
	smallCheckout = 2000    // entries that are all looked at before every job
	smallPart     = 64      // the same, for one part of a large checkout
	smallPack     = 8 << 20 // bytes that are hashed before a job
	recheckDelay  = 250 * time.Millisecond
	recheckPeriod = 100 * time.Microsecond // for each entry, so that looking takes a few percent of the time
)

var errDamaged = errors.New("changed since it was made")

// packTime is the mtime of every file of a sound pack. Their ctime says
// nothing, since entries share packs by hard links.
func packTime() time.Time { return time.Unix(1e9, 0) }

var bootID = sync.OnceValue(func() []byte {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return id
})

// measure is the size of one part of an entry.
type measure struct {
	Count int
	Bytes int64
}

// measurer visits everything in a part, and measures it. It goes by descriptor and
// builds no path for a file, since it runs before every launch and beside every job.
type measurer struct {
	measure
	// visit gets a name and the folder that it is in.
	visit  func(dir, name string, stat *unix.Stat_t) error
	stat   unix.Stat_t
	buffer [8192]byte
}

func anything(string, string, *unix.Stat_t) error { return nil }

func measurePart(ctx context.Context, path string, visit func(dir, name string, stat *unix.Stat_t) error) (measure, error) {
	s := &measurer{visit: visit}
	err := s.walk(ctx, unix.AT_FDCWD, "", path)
	return s.measure, err
}

func (s *measurer) walk(ctx context.Context, parent int, dir, name string) error {
	if err := unix.Fstatat(parent, name, &s.stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return &os.PathError{Op: "lstat", Path: filepath.Join(dir, name), Err: err}
	}
	s.Count++
	if err := s.visit(dir, name, &s.stat); err != nil || s.stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		s.Bytes += s.stat.Size
		return err
	}
	dir = filepath.Join(dir, name)
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return &os.PathError{Op: "open", Path: dir, Err: err}
	}
	defer unix.Close(fd)
	for {
		n, err := unix.ReadDirent(fd, s.buffer[:])
		if err = cmp.Or(err, ctx.Err()); err != nil || n == 0 {
			return err
		}
		_, _, names := unix.ParseDirent(s.buffer[:n], -1, nil)
		for _, name := range names {
			if err := s.walk(ctx, fd, dir, name); err != nil {
				return err
			}
		}
	}
}

func (e *entry) isPackFolder(dir string) bool {
	dir = strings.TrimPrefix(dir, e.dir)
	return dir == "/"+partHistory+"/pack" || dir == "/"+partShown+"/pack" || strings.HasSuffix(dir, "/.git/objects/pack")
}

// seal records what a finished entry is later held to.
func (e *entry) seal(ctx context.Context) error {
	e.Parts = map[string]measure{}
	for _, part := range []string{partGit, partFiles, partHistory, partShown} {
		if !exists(e.path(part)) {
			continue
		}
		m, err := measurePart(ctx, e.path(part), anything)
		if err != nil {
			return err
		}
		e.Parts[part] = m
	}
	var now unix.Stat_t // by the file system's clock
	err := errors.Join(e.markChecked(), unix.Stat(e.path(checkedFile), &now))
	e.Sealed = now.Ctim.Nano()
	return err
}

func (e *entry) markChecked() error { return os.WriteFile(e.path(checkedFile), bootID(), 0o600) }

// sound makes the checks that a job can wait for, and discards what fails them.
func (e *entry) sound(ctx context.Context) bool {
	limit := smallCheckout
	for _, e := range e.stack() {
		if e.Parts[partFiles].Count > smallCheckout {
			limit = smallPart
		}
	}
	for _, e := range e.stack() {
		// Entries are not synced to disk, so after a restart none is taken on trust.
		boot, _ := os.ReadFile(e.path(checkedFile))
		if !bytes.Equal(boot, bootID()) {
			if e.inspect(ctx, 0) != nil || e.markChecked() != nil {
				return false
			}
		} else if e.inspect(ctx, limit) != nil {
			return false
		}
	}
	return true
}

// recheck looks at all of an entry that no one has looked at lately. If it finds
// damage the entry is discarded, and so is no longer sound for any job.
func (e *entry) recheck(ctx context.Context) {
	for _, e := range e.stack() {
		period := max(time.Second, time.Duration(e.Parts[partFiles].Count)*recheckPeriod)
		if info, err := os.Stat(e.path(checkedFile)); err == nil && time.Since(info.ModTime()) < period {
			continue
		}
		now := time.Now()
		_ = os.Chtimes(e.path(checkedFile), now, now) // First, so that jobs started together do not all look.
		_ = e.inspect(ctx, 0)
	}
}

// inspect discards the entry if it has changed. Of a part with more than limit
// entries it looks only at the top. Zero means no limit.
func (e *entry) inspect(ctx context.Context, limit int) (err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			e.discard()
		}
	}()
	if !exists(e.path(manifestFile)) {
		return errDamaged
	}
	for part, want := range e.Parts {
		got, err := measurePart(ctx, e.path(part), func(dir, name string, stat *unix.Stat_t) error {
			switch {
			case e.isPackFolder(dir):
				if stat.Mtim.Nano() != packTime().UnixNano() && (limit == 0 || stat.Size <= smallPack) {
					return e.checkPack(ctx, filepath.Join(dir, name))
				}
			case stat.Ctim.Nano() > e.Sealed:
				return errDamaged
			case limit > 0 && want.Count > limit:
				return filepath.SkipAll
			}
			return nil
		})
		if errors.Is(err, filepath.SkipAll) {
			continue
		} else if err != nil {
			return err
		} else if got != want {
			return errDamaged
		}
	}
	return nil
}

// checkPack tells damage from git's touching a pack when asked to store what it already has.
func (e *entry) checkPack(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	sum := git.FormatOf(e.Commit).Hash()
	for left := info.Size() - int64(sum.Size()); left > 0; left -= smallPack {
		if _, err := io.CopyN(sum, file, min(left, smallPack)); err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
	}
	if trailer, err := io.ReadAll(file); err != nil || !bytes.Equal(trailer, sum.Sum(nil)) {
		return errDamaged
	}
	return os.Chtimes(path, time.Time{}, packTime())
}
