package freeze

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/store"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

// ErrTooMuch is for a turn that has written more than a change may hold.
var ErrTooMuch = errors.New("the agent has written too much to copy")

// CopyLive copies the workspace of a run's turn of that number into a new folder, while its agent may be writing. Nothing may
// freeze the original: a file that is swapped for a link between the look and the reading would lead to the host's.
// Here every step stays inside the folder, and what changes meanwhile is taken as it is met. Ignored picks
// folders that are not worth copying.
func CopyLive(run *store.Run, number int, dir string, ignored func(folders []string) ([]string, error)) (*Turn, error) {
	live, copied := &Turn{dir: run.Unfrozen}, &Turn{dir: dir}
	if err := live.readStart(number); err != nil {
		return nil, err
	}
	copied.Start = live.Start
	root, err := os.OpenRoot(live.Path(Upper))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	c := liveCopy{from: root, to: copied.Path(Upper), bytes: workspace.MaxChangeBytes, files: workspace.MaxChangeFiles}
	for level, depth := []string{"."}, 0; len(level) > 0 && depth <= workspace.MaxPathDepth; depth++ {
		var next []string
		for _, folder := range level {
			inner, err := c.folder(folder)
			if err != nil {
				return nil, err
			}
			next = append(next, inner...)
		}
		leftOut := append([]string{".git"}, live.Start.Skip...)
		if len(next) > 0 {
			more, _ := ignored(next) // At worst, more is copied.
			leftOut = append(leftOut, more...)
		}
		level = slices.DeleteFunc(next, func(folder string) bool { return slices.Contains(leftOut, folder) })
	}
	if err := sandbox.RecoverCopy(live.Path(Upper), copied.Path(Upper)); err != nil {
		return nil, err
	}
	return copied, live.readStart(number) // If the turn was stored meanwhile, half of it may have been gone.
}

func (u *Turn) readStart(number int) error {
	data, err := os.ReadFile(u.Path(turnStartFile))
	if err == nil {
		err = json.Unmarshal(data, &u.Start)
	}
	if err == nil && u.Start.Number != number {
		err = errors.New("it has just ended")
	}
	return err
}

type liveCopy struct {
	from *os.Root
	to   string
	// bytes and files are what is left of the bounds.
	bytes int64
	files int
}

// folder copies what a folder holds, but for the folders in it, which it lists.
func (c *liveCopy) folder(name string) (inner []string, err error) {
	entries, isOpaque := c.list(name)
	c.files -= len(entries)
	if c.files < 0 {
		return nil, ErrTooMuch
	}
	if err := os.MkdirAll(filepath.Join(c.to, name), 0o700); err != nil {
		return nil, err
	}
	if isOpaque {
		if err := overlay.MakeOpaque(filepath.Join(c.to, name)); err != nil {
			return nil, err
		}
	}
	for _, entry := range entries {
		child := path.Join(name, entry)
		switch info, gone := c.from.Lstat(child); {
		case gone != nil:
		case info.IsDir():
			inner = append(inner, child)
		default:
			if err := c.file(child, info); err != nil {
				return nil, err
			}
		}
	}
	return inner, nil
}

// list gives nothing for a folder that has gone, or that the agent has made unreadable.
func (c *liveCopy) list(name string) (entries []string, isOpaque bool) {
	folder, err := c.from.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, false
	}
	defer folder.Close()
	entries, _ = folder.Readdirnames(c.files + 1)
	isOpaque, _ = overlay.IsOpaque(fmt.Sprintf("/proc/self/fd/%d/.", folder.Fd()))
	slices.Sort(entries)
	return slices.Compact(entries), isOpaque // A name that is made anew can be met twice.
}

func (c *liveCopy) file(name string, info fs.FileInfo) error {
	to := filepath.Join(c.to, name)
	if overlay.IsWhiteout(info) {
		if err := overlay.Whiteout(to); !errors.Is(err, fs.ErrExist) {
			return err
		}
		return nil
	}
	if target, err := c.from.Readlink(name); err == nil {
		return os.Symlink(target, to)
	}
	from, err := evidence.OpenRegular(c.from, name)
	if err != nil {
		return nil // It has gone, or is a pipe or the like, which no change holds.
	}
	defer from.Close()
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|info.Mode()&0o100)
	if err != nil {
		return err
	}
	n, err := io.Copy(file, io.LimitReader(from, c.bytes+1))
	c.bytes -= n
	if c.bytes < 0 {
		err = ErrTooMuch
	}
	return errors.Join(err, file.Close())
}
