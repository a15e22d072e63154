package sandbox

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

// beside names one of the sandbox's own files that must last as long as an Upper does.
func beside(upper, what string) string {
	return filepath.Join(filepath.Dir(upper), "."+filepath.Base(upper)+"."+what)
}

// What may lie beside an Upper until it is complete.
const (
	besideRecord = "unfinished"
	besideCopy   = "copy"
)

// unfinishedLayer is what is still to do for an Upper when its sandbox ends, stored in case the supervisor dies first.
type unfinishedLayer struct {
	// files and links are the paths that init may make there for other mounts.
	files, links []string
	// made is what the copy held at the start. It has no entries unless a copy stands in for the overlay.
	made overlay.Copied
}

func (u *unfinishedLayer) visit(c *codec) {
	each(c, &u.files, c.text)
	each(c, &u.links, c.text)
	visitCopied(c, &u.made)
}

func visitCopied(c *codec, f *overlay.Copied) {
	inode, changed, isFolder := int(f.Inode), int(f.Changed), f.Entries != nil
	names := slices.Collect(maps.Keys(f.Entries))
	c.number(&inode)
	c.number(&changed)
	c.flag(&isFolder)
	each(c, &names, c.text)
	f.Inode, f.Changed = uint64(inode), int64(changed)
	if isFolder && f.Entries == nil { // It is being read.
		f.Entries = make(map[string]*overlay.Copied, len(names))
		for _, name := range names {
			f.Entries[name] = &overlay.Copied{}
		}
	}
	for _, name := range names {
		visitCopied(c, f.Entries[name])
	}
}

// noteUnfinished stores what Recover needs. For most sandboxes that is nothing.
func (l *layout) noteUnfinished() error {
	for i, upper := range l.kept {
		layer := l.mountedIn(l.entries[i].target)
		if copied := l.copies[i]; copied != nil {
			layer.made = *copied.Top
		} else if layer.files == nil && layer.links == nil {
			continue
		}
		record := beside(upper, besideRecord)
		err := os.WriteFile(record+".new", encode(layer.visit), 0o600)
		if err == nil && l.copies[i] != nil {
			err = hostpath.Sync(record + ".new") // Without it, nothing of the copy could be had.
		}
		if err := errors.Join(err, os.Rename(record+".new", record)); err != nil {
			return err
		}
	}
	return nil
}

// mountedIn leaves out folders, since an empty one changes nothing in a layer.
func (l *layout) mountedIn(target string) (layer unfinishedLayer) {
	for _, e := range l.entries {
		switch rest, _ := hostpath.Rel(e.target, target); {
		case rest == "":
		case e.kind == kindLink:
			layer.links = append(layer.links, rest)
		case e.kind == kindFile, e.kind == kindBind && !isFolderAt(unix.AT_FDCWD, e.sources[0].path):
			layer.files = append(layer.files, rest)
		}
	}
	return layer
}

// noteFinished is for an Upper that is complete. The record goes first, or half a copy would read as deletions.
func noteFinished(upper string) error {
	if err := os.Remove(beside(upper, besideRecord)); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return overlay.RemoveAll(beside(upper, besideCopy))
}

// Recover completes the Upper of a sandbox whose supervisor died, or whose Wait failed, as Wait
// would have. All its processes must be dead. It may be repeated.
func Recover(upper string) error {
	record, err := os.ReadFile(beside(upper, besideRecord))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(record) == 0 {
		return nil
	}
	var layer unfinishedLayer
	decode(record, nil, layer.visit)
	if layer.made.Entries == nil {
		layer.removeMountPoints(upper)
		return noteFinished(upper)
	}
	copied := &overlay.Copy{Dir: beside(upper, besideCopy), Top: &layer.made}
	layer.removeMountPoints(copied.Dir)
	if err := copied.Diff(upper); err != nil {
		return err
	}
	return noteFinished(upper)
}

func (u *unfinishedLayer) removeMountPoints(dir string) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	for _, name := range u.files {
		info, err := root.Lstat(name)
		isEmptyFile := err == nil && info.Mode().IsRegular() && info.Size() == 0
		if isEmptyFile && !u.made.Has(name) {
			_ = root.Remove(name)
		}
	}
	for _, name := range u.links {
		if _, err := root.Readlink(name); err == nil && !u.made.Has(name) {
			_ = root.Remove(name)
		}
	}
}

// RecoverCopy is Recover for a copy of the Upper of a sandbox that may still run. It leaves the original alone.
func RecoverCopy(upper, copied string) error {
	record, err := os.ReadFile(beside(upper, besideRecord))
	if len(record) == 0 {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	var layer unfinishedLayer
	if decode(record, nil, layer.visit); layer.made.Entries != nil {
		return ErrNoLayerYet
	}
	layer.removeMountPoints(copied)
	return nil
}
