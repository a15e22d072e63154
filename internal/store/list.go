package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
)

// Filter chooses runs. Its zero value chooses all.
type Filter struct {
	Verdicts []event.Verdict
	// Repo is a repository's root, or the name of that folder.
	Repo string
	// Since leaves out the runs that were created before it, and Until those created after.
	Since, Until time.Time
}

// Passes reports whether the filter chooses a run.
func (f Filter) Passes(e *Entry) bool {
	hasVerdict := len(f.Verdicts) == 0 || slices.Contains(f.Verdicts, e.Verdict)
	inRepo := f.Repo == "" || f.Repo == e.Repo || f.Repo == filepath.Base(e.Repo)
	inPeriod := !e.Created.Before(f.Since) && (f.Until.IsZero() || !e.Created.After(f.Until))
	return hasVerdict && inRepo && inPeriod
}

// Brief is the part of a result that lists go by.
type Brief struct {
	Verdict           event.Verdict
	Name, Title, Repo string
	Created           time.Time
	Parent, Batch     string
	// Code is that of the first reason.
	Code event.Code
	// HasChange is set if the run changed files, and ByAgent if an agent of ours did its work.
	HasChange, ByAgent bool
	ReviewOnly         bool
}

func briefOf(r *event.Result) Brief {
	b := Brief{
		Verdict: r.Verdict, Name: r.Name, Title: r.Title, Repo: r.Repo, Created: r.Created, Parent: r.Parent, Batch: r.Batch,
		HasChange: len(r.Changed) > 0, ByAgent: r.Agent != nil, ReviewOnly: r.ReviewOnly,
	}
	if len(r.Reasons) > 0 {
		b.Code = r.Reasons[0].Code
	}
	return b
}

// Entry is a run as a list shows it.
type Entry struct {
	ID string
	Brief
	// IsOnBranch is set for an accepted change that apply or land has put on a branch. Newest leaves it out.
	IsOnBranch bool
	// JSON is the whole result, if it was asked for.
	JSON []byte
	// Err is why the run cannot be read. Such a run passes every filter.
	Err error
}

// List gives the whole results of the readable runs that pass the filter, newest first.
func (s *Store) List(filter Filter) ([]event.Result, error) {
	entries, err := s.Entries(filter, false)
	var results []event.Result
	for _, entry := range entries {
		if result, err := s.run(entry.ID).Result(); err == nil {
			results = append(results, *result)
		}
	}
	return results, err
}

// Entries gives the runs that pass the filter, newest first.
func (s *Store) Entries(filter Filter, withJSON bool) ([]Entry, error) {
	earlier := sync.OnceValue(s.loadSummaries)
	go earlier()
	ids, err := s.ids()
	if err != nil {
		return nil, err
	} else if len(ids) == 0 {
		s.saveSummaries(nil, earlier())
		return nil, nil
	}
	runs, err := os.Open(s.RunsDir())
	if err != nil {
		return nil, err
	}
	defer runs.Close()
	entries, summaries := make([]Entry, len(ids)), make([]summary, len(ids))
	var workers sync.WaitGroup
	share := len(ids)/runtime.GOMAXPROCS(0) + 1
	for first := 0; first < len(ids); first += share {
		workers.Go(func() {
			reader := resultReader{runs: int(runs.Fd())}
			for i := first; i < min(first+share, len(ids)); i++ {
				var data []byte
				summaries[i], data = reader.summarize(ids[i], earlier()[ids[i]], withJSON)
				entries[i] = s.entry(ids[i], &summaries[i], data, filter, withJSON)
				if e := &entries[i]; e.Verdict == event.Accepted && e.HasChange {
					e.IsOnBranch = reader.has(e.ID + "/" + branchesFile)
				}
			}
		})
	}
	workers.Wait()
	s.saveSummaries(summaries, earlier())
	return slices.DeleteFunc(entries, func(e Entry) bool { return e.ID == "" }), nil
}

// Newest gives the runs one by one, newest first, and reads only as many as are taken.
func (s *Store) Newest() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		ids, err := s.ids()
		var runs *os.File
		if len(ids) > 0 && err == nil {
			runs, err = os.Open(s.RunsDir())
		}
		if err != nil {
			yield(Entry{}, err)
		}
		if runs == nil {
			return
		}
		defer runs.Close()
		reader := resultReader{runs: int(runs.Fd())}
		for _, id := range ids {
			summary, _ := reader.summarize(id, nil, false)
			if entry := s.entry(id, &summary, nil, Filter{}, false); entry.ID != "" && !yield(entry, nil) {
				return
			}
		}
	}
}

// entry gives the zero Entry for a run that is not listed.
func (s *Store) entry(id string, of *summary, result []byte, filter Filter, withJSON bool) Entry {
	if of.ID == "" {
		return s.decodedEntry(id, filter, withJSON)
	}
	e := Entry{ID: id, Brief: of.Brief}
	if !filter.Passes(&e) {
		return Entry{}
	}
	if withJSON { // The run may have been moved since it was stored.
		dir, _ := json.Marshal(filepath.Join(s.RunsDir(), id)) // Every string has an encoding.
		e.JSON = bytes.TrimSpace(slices.Concat(result[:of.DirAt[0]], dir, result[of.DirAt[1]:]))
	}
	return e
}

// decodedEntry is for a run with no summary: one that is running, was interrupted or cannot be read.
func (s *Store) decodedEntry(id string, filter Filter, withJSON bool) Entry {
	run := s.run(id)
	r, err := run.Result()
	if err != nil {
		if _, gone := os.Stat(run.Dir); errors.Is(gone, fs.ErrNotExist) {
			return Entry{} // gc was quicker.
		}
		return Entry{ID: id, Err: err}
	}
	e := Entry{ID: id, Brief: briefOf(r)}
	if !filter.Passes(&e) {
		return Entry{}
	}
	if withJSON {
		e.JSON, e.Err = run.encode(r)
		e.JSON = bytes.TrimSpace(e.JSON)
	}
	return e
}

// AcceptedRevisions gives, of entries that are newest first, the newest accepted run that is each, or revises it.
func AcceptedRevisions(entries []Entry) map[string]string {
	newest := map[string]string{}
	for _, e := range entries {
		if newest[e.ID] == "" && e.Verdict == event.Accepted {
			newest[e.ID] = e.ID
		}
		if e.Parent != "" && newest[e.Parent] == "" {
			newest[e.Parent] = newest[e.ID]
		}
	}
	return newest
}
