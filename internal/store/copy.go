package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/evidence"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// The bounds on one CopyTree. Holes and hard links count in full.
const (
	maxCopyBytes   = 1 << 30
	maxCopyEntries = 20_000
	maxCopyDepth   = 64
)

// ErrTooLarge means that a tree passes CopyTree's bounds.
var ErrTooLarge = errors.New("too large to keep")

// CopyTree copies the folder or file src to dst, redacted and private, keeping
// the owner's exec bit. Nothing may be writing to src. It follows no link, src
// included, and copies regular files only: the rest is listed as Omitted.
// Paths are relative to dst; for a single file, its name. With an error, the
// list is what was copied; with ErrTooLarge, that is all that fitted.
func CopyTree(dst, src string, redactor *redact.Redactor) ([]event.Artifact, error) {
	info, err := os.Lstat(src)
	if err != nil {
		return nil, err
	}
	c := copier{redactor: redactor, bytes: maxCopyBytes, entries: maxCopyEntries}
	if info.IsDir() {
		if c.root, err = os.OpenRoot(src); err != nil {
			return nil, err
		}
		defer c.root.Close()
		err = c.folder(dst, ".", 0)
		return c.copied, err
	}
	if err := os.MkdirAll(filepath.Dir(dst), dirMode); err != nil {
		return nil, err
	}
	if c.root, err = os.OpenRoot(filepath.Dir(src)); err != nil {
		return nil, err
	}
	defer c.root.Close()
	err = c.file(dst, info.Name(), info)
	return c.copied, err
}

type copier struct {
	root     *os.Root
	redactor *redact.Redactor
	// bytes and entries are what is left of the bounds.
	bytes   int64
	entries int
	copied  []event.Artifact
}

func (c *copier) folder(dst, name string, depth int) error {
	if depth > maxCopyDepth {
		return fmt.Errorf("%w: folders are nested more than %d deep", ErrTooLarge, maxCopyDepth)
	}
	if err := os.MkdirAll(dst, dirMode); err != nil {
		return err
	}
	folder, err := c.root.Open(name)
	if err != nil {
		return err
	}
	children, err := folder.Readdirnames(c.entries + 1)
	folder.Close()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(children) > c.entries {
		return fmt.Errorf("%w: more than %d files and folders", ErrTooLarge, maxCopyEntries)
	}
	c.entries -= len(children)
	slices.Sort(children)
	var tooLarge error
	for _, child := range children {
		from, to := path.Join(name, child), filepath.Join(dst, c.redactor.String(child))
		info, err := c.root.Lstat(from)
		if err != nil {
			return err
		}
		if info.IsDir() {
			err = c.folder(to, from, depth+1)
		} else {
			err = c.file(to, from, info)
		}
		// What does not fit must not cost the rest its place.
		if !errors.Is(err, ErrTooLarge) && err != nil {
			return err
		}
		tooLarge = cmp.Or(tooLarge, err)
	}
	return tooLarge
}

func (c *copier) file(dst, name string, info fs.FileInfo) error {
	artifact := event.Artifact{Path: safetext.Path(c.redactor.String(name))}
	artifact.Secrets, _ = c.redactor.Find(strings.NewReader(name)) // A string is always readable.
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := c.root.Readlink(name)
		artifact.Omitted = "a symbolic link to " + safetext.Path(c.redactor.String(target))
	case !info.Mode().IsRegular():
		artifact.Omitted = "a pipe, socket or device"
	default:
		if info.Size() > c.bytes {
			return fmt.Errorf("%w: more than %d GiB with %s", ErrTooLarge, maxCopyBytes>>30, safetext.Line(artifact.Path))
		}
		c.bytes -= info.Size()
		secrets, err := c.content(dst, name, info)
		if err != nil {
			return err
		}
		artifact.Size = info.Size()
		artifact.Secrets = slices.Compact(slices.Sorted(slices.Values(append(artifact.Secrets, secrets...))))
	}
	c.copied = append(c.copied, artifact)
	return nil
}

func (c *copier) content(dst, name string, info fs.FileInfo) (secrets []string, err error) {
	in, err := evidence.OpenRegular(c.root, name)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	// What is there may be a link, or share its inode: it is replaced, never written through.
	if err := os.Remove(dst); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	out, err := os.OpenFile(dst, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode|info.Mode()&0o100)
	if err != nil {
		return nil, err
	}
	secrets, err = c.redactor.Copy(out, io.LimitReader(in, info.Size()))
	return secrets, errors.Join(err, out.Close())
}
