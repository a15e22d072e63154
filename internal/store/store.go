// Package store keeps runs as folders of plain files that only their owner can
// read. A folder is the whole run: it can be moved to another state folder or
// machine. Nothing beside the folders is needed to read them.
//
// A live run holds a lock on its folder, which the kernel drops if the process dies: so a run that says it
// is running and has no lock was interrupted. A run's Log is only appended to. Sealing signs the folder and puts
// the result in place last, so a crash never leaves a run that looks complete. A turn's work is unfrozen
// until it has been stored in the run. Start with Open and Run.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
)

const (
	dirMode  fs.FileMode = 0o700
	fileMode fs.FileMode = 0o600

	idTime = "20060102-150405"
)

// ErrNotFound means that no run goes by a name.
var ErrNotFound = errors.New("no such run")

// NodeVariable sets a Store's Node.
const NodeVariable = "RUNWARRANT_NODE"

// Store is a person's runs and keys.
type Store struct {
	// Home holds what cannot be made again, and Cache what can.
	Home, Cache string
	// Node ends each new run's id, so that the ids of many machines cannot meet.
	Node string
}

// Open finds the state and cache folders by the caller's variables. It creates nothing.
func Open(getenv func(string) string) (*Store, error) {
	node := getenv(NodeVariable)
	if strings.Trim(node, "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return nil, fmt.Errorf("%s is %q; it may have only lower-case letters and digits", NodeVariable, node)
	}
	if home := getenv("RUNWARRANT_HOME"); home != "" {
		home, err := filepath.Abs(home)
		return &Store{Home: home, Cache: filepath.Join(home, "cache"), Node: node}, err
	}
	// The XDG specification has relative values ignored.
	base := func(variable, underHome string) string {
		if dir := getenv(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "runwarrant")
		}
		return filepath.Join(getenv("HOME"), underHome, "runwarrant")
	}
	s := &Store{Home: base("XDG_STATE_HOME", ".local/state"), Cache: base("XDG_CACHE_HOME", ".cache"), Node: node}
	if !filepath.IsAbs(s.Home) || !filepath.IsAbs(s.Cache) {
		return nil, errors.New("there is no folder to keep runs in; set HOME or RUNWARRANT_HOME to an absolute path")
	}
	return s, nil
}

// RunsDir is the folder that holds one folder for each run, named by its id.
func (s *Store) RunsDir() string { return filepath.Join(s.Home, "runs") }

// Run gives the run of an id that the store has listed.
func (s *Store) Run(id string) *Run { return s.run(id) }

func (s *Store) run(id string) *Run {
	return &Run{ID: id, Dir: filepath.Join(s.RunsDir(), id), Scratch: filepath.Join(s.scratchRoot(), id), Unfrozen: filepath.Join(s.unfrozenRoot(), id)}
}

// newID ends in the fraction of the second, so that ids sort by age.
func newID(now time.Time) string {
	return fmt.Sprintf("%s-%04x", now.UTC().Format(idTime), int64(now.Nanosecond())<<16/int64(time.Second))
}

// HasNode reports whether an id is of a run that a fleet's worker made.
func HasNode(id string) bool { return strings.Count(id, "-") > strings.Count(newID(time.Time{}), "-") }

// Create starts a run, locked. Its folder appears with a result already in it.
func (s *Store) Create() (*Run, error) {
	return s.CreateWith(&event.Result{}, nil, func(*Run) error { return nil })
}

// CreateWith is Create for a run that can be carried on from the moment it appears: its folder
// then has that result, as running unless it is queued, and all that fill has put in the draft.
func (s *Store) CreateWith(result *event.Result, redactor *redact.Redactor, fill func(draft *Run) error) (*Run, error) {
	run, err := s.create(result, redactor, fill)
	if err != nil {
		return nil, fmt.Errorf("cannot store a run in %s: %w", s.Home, err)
	}
	return run, nil
}

func (s *Store) create(result *event.Result, redactor *redact.Redactor, fill func(*Run) error) (_ *Run, err error) {
	draft, held, err := makeHeld(s.RunsDir(), func() (string, error) { return os.MkdirTemp(s.RunsDir(), draftPrefix) })
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(draft)
			held.release()
		}
	}()
	if err := fill(&Run{Dir: draft, redactor: redactor}); err != nil {
		return nil, err
	}
	for {
		now := time.Now()
		run := s.run(strings.TrimSuffix(newID(now)+"-"+s.Node, "-"))
		run.redactor, result.Created = redactor, now.UTC()
		if result.Verdict != event.Queued {
			result.Verdict = event.Running
		}
		first, err := run.encodeResult(result)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(draft, ResultFile), first, fileMode); err != nil {
			return nil, err
		}
		if err = run.claimScratch(); err == nil {
			// A rename onto a folder that holds anything fails, so an id is given out once.
			if err = os.Rename(draft, run.Dir); err == nil {
				run.held = held
				return run, nil
			}
			run.dropScratch()
		}
		if !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
	}
}

// ids lists the runs, newest first.
func (s *Store) ids() ([]string, error) {
	folder, err := os.Open(s.RunsDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer folder.Close()
	names, err := folder.Readdirnames(-1)
	names = slices.DeleteFunc(names, func(name string) bool { return !isID(name) })
	slices.Sort(names)
	slices.Reverse(names)
	return names, err
}

func isID(name string) bool {
	if len(name) <= len(idTime)+1 || strings.ContainsAny(name, "./") {
		return false
	}
	return name[8] == '-' && name[len(idTime)] == '-' && strings.Trim(name[:8], "0123456789") == ""
}

// shortID is how many of an id's last characters may stand for it.
const shortID = 4

// Find takes a run's id, or a start or an end that only one id has.
func (s *Store) Find(ref string) (*Run, error) {
	ref = strings.ToLower(strings.TrimSpace(ref))
	if isID(ref) {
		if _, err := os.Stat(s.run(ref).Dir); err == nil {
			return s.run(ref), nil
		}
	}
	ids, err := s.ids()
	if err != nil {
		return nil, err
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("%w: there are no runs in %s yet; start one with `runwarrant run`", ErrNotFound, s.Home)
	}
	ids = idsNamedBy(ref, ids)
	switch len(ids) {
	case 0:
		return nil, fmt.Errorf("%w: %q; `runwarrant list` shows the runs", ErrNotFound, ref)
	case 1:
		return s.run(ids[0]), nil
	}
	return nil, fmt.Errorf("%q is ambiguous: it matches %d runs, such as %s and %s; give more of the id", ref, len(ids), ids[0], ids[1])
}

// idsNamedBy prefers ends to starts, since every id of a year starts with the same four characters.
func idsNamedBy(ref string, ids []string) []string {
	endsSo := func(id string) bool {
		withoutNode := id[:min(len(id), len(idTime)+1+shortID)]
		return len(ref) >= shortID && (strings.HasSuffix(id, ref) || strings.HasSuffix(withoutNode, ref))
	}
	if slices.ContainsFunc(ids, endsSo) {
		return slices.DeleteFunc(ids, func(id string) bool { return !endsSo(id) })
	}
	return slices.DeleteFunc(ids, func(id string) bool { return ref == "" || !strings.HasPrefix(id, ref) })
}

// At reads the run in a folder that need not be in any store, such as an export. It cannot be carried on.
func At(dir string) (*Run, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	run := &Run{ID: filepath.Base(dir), Dir: dir}
	result, err := run.Result()
	if err != nil {
		return nil, err
	}
	run.ID = result.ID
	return run, nil
}
