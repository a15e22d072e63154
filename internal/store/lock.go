package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/runwarrant/runwarrant/internal/interrupt"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

// ErrBusy means that another process holds the run.
var ErrBusy = errors.New("another process is working on this run")

// hold is a lock on a folder itself. The kernel drops it when its process dies. While one
// is held, a signal leaves the program the time to put that folder in order.
type hold struct {
	lock  *flock.Flock
	letGo func()
}

func folderLock(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// acquire waits out readers, whose shared lock in isHeld lasts an instant, but not an owner.
func acquire(dir string) (hold, error) {
	lock := folderLock(dir)
	for range 5000 {
		if got, err := lock.TryLock(); err != nil {
			return hold{}, err
		} else if got {
			return hold{lock, interrupt.Hold()}, nil
		}
		if isHeld(dir) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return hold{}, ErrBusy
}

func isHeld(dir string) bool {
	probe := folderLock(dir)
	got, err := probe.TryRLock()
	_ = probe.Unlock()
	return !got && err == nil
}

func (h *hold) release() {
	if h.lock != nil {
		_ = h.lock.Unlock()
		h.lock = nil
		h.letGo()
	}
}

// Lock makes this process the run's owner, and gives it an empty Scratch.
func (r *Run) Lock() error {
	held, err := acquire(r.Dir)
	if err != nil {
		return fmt.Errorf("run %s: %w", r.ID, err)
	}
	r.held = held
	if err := r.reclaimScratch(); err != nil {
		r.held.release()
		return err
	}
	return nil
}

// TakeOver is Lock for a run whose owner may have been killed just now. A child that the owner
// was starting shares its locks until that child's own program begins, so those are waited for.
func (r *Run) TakeOver() error {
	const patience = 2 * time.Second
	for deadline := time.Now().Add(patience); time.Now().Before(deadline) && (r.Live() || isHeld(r.Scratch)); {
		time.Sleep(time.Millisecond)
	}
	return r.Lock()
}

// Release removes Scratch and gives the run up. It does nothing if the run is not held.
func (r *Run) Release() {
	if r.held.lock != nil {
		r.dropScratch()
		r.held.release()
	}
}

// Live reports whether some process holds the run.
func (r *Run) Live() bool { return isHeld(r.Dir) }

func (s *Store) scratchRoot() string { return filepath.Join(s.Cache, "scratch") }

// makeHeld makes a folder in parent and locks it. The shared lock on the parent keeps gc away between the two.
func makeHeld(parent string, mkdir func() (string, error)) (string, hold, error) {
	if err := os.MkdirAll(parent, dirMode); err != nil {
		return "", hold{}, err
	}
	gate := folderLock(parent)
	if err := gate.RLock(); err != nil {
		return "", hold{}, err
	}
	defer gate.Close()
	dir, err := mkdir()
	if err != nil {
		return "", hold{}, err
	}
	held, err := acquire(dir)
	return dir, held, err
}

// makeScratch is makeHeld for the cache, whose folders become layers.
func makeScratch(root string, mkdir func() (string, error)) (string, hold, error) {
	if err := makeOwnFolder(filepath.Dir(root)); err != nil {
		return "", hold{}, err
	}
	return makeHeld(root, mkdir)
}

// claimScratch makes and locks Scratch, or gives fs.ErrExist: state folders that do
// not know each other's runs can share a cache, and so can meet on an id.
func (r *Run) claimScratch() (err error) {
	_, r.scratchHeld, err = makeScratch(filepath.Dir(r.Scratch), func() (string, error) { return r.Scratch, os.Mkdir(r.Scratch, dirMode) })
	return err
}

// reclaimScratch first removes what a killed owner left.
func (r *Run) reclaimScratch() error {
	if isHeld(r.Scratch) {
		// Not ErrBusy, which would send a person's decision to that other run.
		return fmt.Errorf("a copy of run %s is at work from another state folder with the same cache; wait for it to end", r.ID)
	}
	if err := overlay.RemoveAll(r.Scratch); err != nil {
		return err
	}
	return r.claimScratch()
}

func (r *Run) dropScratch() {
	_ = overlay.RemoveAll(r.Scratch) // What stays is gc's to remove.
	r.scratchHeld.release()
}

// NewScratch makes an empty folder for work that is no run. If the process dies before remove, gc removes it.
func (s *Store) NewScratch() (dir string, remove func(), err error) {
	dir, held, err := makeScratch(s.scratchRoot(), func() (string, error) { return os.MkdirTemp(s.scratchRoot(), workPrefix) })
	if err != nil {
		return "", nil, err
	}
	return dir, func() {
		_ = overlay.RemoveAll(dir)
		held.release()
	}, nil
}
