package workspace

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/runwarrant/runwarrant/internal/cache"
	"github.com/runwarrant/runwarrant/internal/git"
)

// ReadFile reads a file of a tree as git stores it, or gives fs.ErrNotExist. A link's content is its target.
func (s *Snapshot) ReadFile(_ context.Context, tree, path string) ([]byte, error) {
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	n, err := db.Find(tree, path)
	if err != nil {
		return nil, err
	}
	if !n.IsBlob() {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	return db.Read(n.ID)
}

// Blob opens a file's content by its id. For an LFS file that a change brought,
// that is the content and not the pointer.
func (s *Snapshot) Blob(ctx context.Context, id string) (io.ReadCloser, error) {
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	content, err := db.open(id)
	if small, ok := content.(inMemory); ok {
		if p, isPointer := parsePointer(small.all); isPointer {
			if content, err := db.openLFS(ctx, p); !errors.Is(err, git.ErrNoObject) {
				return content, err
			}
		}
	}
	return content, err
}

// smallBlob is the size up to which an object is read into memory.
const smallBlob = 1 << 20

type inMemory struct {
	io.ReadCloser
	all []byte
}

// open reads an object ahead, a large one into a nameless file, so that its reader holds up no other.
func (db *database) open(id string) (opened io.ReadCloser, err error) {
	err = db.Stream(id, func(size int64, content io.Reader) error {
		if size <= smallBlob {
			all, err := io.ReadAll(content)
			opened = inMemory{io.NopCloser(bytes.NewReader(all)), all}
			return err
		}
		file, err := os.CreateTemp(db.Dir, "blob")
		if err != nil {
			return err
		}
		opened = file
		_, copyErr := io.Copy(file, content)
		_, err = file.Seek(0, io.SeekStart)
		return errors.Join(os.Remove(file.Name()), copyErr, err)
	})
	if err != nil && opened != nil {
		return nil, errors.Join(err, opened.Close())
	}
	return opened, err
}

// Paths lists the files of the revision that the job sees. A submodule is one path.
func (s *Snapshot) Paths(context.Context) ([]string, error) { return s.entry.pathsWith("") }

// PathsWith lists those of Paths that contain part. Only a revision's first job goes through them all.
func (s *Snapshot) PathsWith(part string) ([]string, error) {
	return cache.Paths(s.entry.path(foundPrefix+digest(part)), func() ([]string, error) { return s.entry.pathsWith(part) })
}

func (e *entry) pathsWith(part string) ([]string, error) {
	index, err := git.MapIndex(git.FormatOf(e.Commit), e.index())
	if err != nil {
		return nil, err
	}
	defer index.Close()
	return index.PathsWith(part)
}
