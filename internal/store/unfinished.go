package store

import (
	"io/fs"
	"path/filepath"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// UnfinishedAt finds a run that is not accepted and whose artifacts are at path, above it or
// beneath it. It goes by the folders' own files, so it knows an exported run too.
func UnfinishedAt(path string) (found *event.Result) {
	path = hostpath.Real(path)
	for dir := filepath.Dir(path); found == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		found = unfinishedOwner(dir)
	}
	seen := 0
	_ = filepath.WalkDir(path, func(below string, entry fs.DirEntry, err error) error {
		if seen++; found != nil || seen > maxCopyEntries { // More than that is refused as an input in any case.
			return fs.SkipAll
		}
		if err == nil && entry.IsDir() {
			found = unfinishedOwner(below)
			if found != nil && len(found.Artifacts) == 0 {
				found = nil
			}
		}
		return nil
	})
	return found
}

// unfinishedOwner gives the result of the run whose artifacts dir holds, unless it is accepted.
func unfinishedOwner(dir string) *event.Result {
	if name := filepath.Base(dir); name != IncompleteDir && name != OutDir {
		return nil
	}
	result, err := (&Run{Dir: filepath.Dir(dir)}).Result()
	if err != nil || !isID(result.ID) || result.Accepted {
		return nil
	}
	return result
}
