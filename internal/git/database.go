package git

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// ErrNoObject is the error for an id that a database does not have.
var ErrNoObject = errors.New("git object is missing")

// Database is a short-lived git folder of ours. It keeps new objects itself,
// and reads the rest from the object folders that it borrows.
type Database struct {
	Format
	Dir      string
	Borrowed []string
	Git      Command

	mu     sync.Mutex // one question at a time
	reader *Conversation
	trees  sync.Map // id to *tree
}

// Nothing here outlives a crash, so nothing is synced, and little is squeezed.
const databaseConfig = `[core]
	fsync = none
	looseCompression = 0
	safecrlf = false
	protectHFS = true
[index]
	version = 2
[checkout]
	workers = 0
[pack]
	compression = 1
	writeReverseIndex = false
`

// NewDatabase makes the folder dir an empty database that borrows these object folders.
func NewDatabase(dir string, f Format, borrowed ...string) (*Database, error) {
	db := &Database{Format: f, Dir: dir}
	db.Borrow(borrowed...)
	return db, WriteFolder(dir, map[string]string{"HEAD": "ref: refs/heads/none\n", "config": f.Config() + databaseConfig})
}

// WriteFolder makes a git folder with these files.
func WriteFolder(dir string, files map[string]string) error {
	err := errors.Join(os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o777), os.MkdirAll(filepath.Join(dir, "refs"), 0o777))
	for name, content := range files {
		path := filepath.Join(dir, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666))
	}
	return err
}

// Borrow replaces the borrowed folders. Nothing else may be using the database.
func (db *Database) Borrow(dirs ...string) {
	db.Close()
	db.Borrowed, db.Git = dirs, Private(db.Dir).With(Alternates(dirs...))
}

// Alternates is the variable that gives git these object folders, whatever their names hold.
func Alternates(dirs ...string) string {
	quoted := make([]string, len(dirs))
	for i, dir := range dirs {
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(dir) + `"`
	}
	return "GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strings.Join(quoted, ":")
}

// ObjectsDir is the folder of its own objects.
func (db *Database) ObjectsDir() string { return filepath.Join(db.Dir, "objects") }

// TempDir makes a folder that lasts no longer than the database.
func (db *Database) TempDir() (string, error) { return os.MkdirTemp(db.Dir, "tmp") }

// Close ends the git that reads for it. A later read starts another.
func (db *Database) Close() {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.reader != nil {
		_ = db.reader.End()
		db.reader = nil
	}
}

// Stream hands an object's content to use, which must not call the database.
func (db *Database) Stream(id string, use func(size int64, content io.Reader) error) error {
	return db.StreamAll([]string{id}, func(_ string, size int64, content io.Reader) error { return use(size, content) })
}

// StreamAll is stream for many objects, in their order. Git works ahead, and does not wait to be asked for each.
func (db *Database) StreamAll(ids []string, use func(id string, size int64, content io.Reader) error) (err error) {
	if len(ids) == 0 {
		return nil
	} else if i := slices.IndexFunc(ids, func(id string) bool { return !IsID(id) }); i >= 0 {
		return fmt.Errorf("%q: %w", ids[i], ErrNoObject)
	}
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.reader == nil {
		if db.reader, err = db.Git.Converse("cat-file", "--batch=%(objectsize)"); err != nil {
			return err
		}
	}
	reader := db.reader
	ask := func() { _, _ = io.WriteString(reader.Ask, Terminated(ids, "\n")) } // If git is gone, the read says why.
	if len(ids) == 1 {
		ask()
	} else {
		go ask()
	}
	hangUp := func() error {
		db.reader = nil
		return reader.End()
	}
	for i, id := range ids {
		header, err := reader.Answer.ReadString('\n')
		if err != nil {
			return cmp.Or(hangUp(), err)
		}
		size, notSize := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
		if notSize != nil {
			if i < len(ids)-1 {
				_ = hangUp()
			}
			return fmt.Errorf("%s: %w", id, ErrNoObject)
		}
		content := &io.LimitedReader{R: reader.Answer, N: size}
		if err := use(id, size, content); err != nil {
			_ = hangUp()
			return err
		}
		if _, err := reader.Answer.Discard(int(content.N) + 1); err != nil {
			return cmp.Or(hangUp(), err)
		}
	}
	return nil
}

// Read gives an object's content.
func (db *Database) Read(id string) (content []byte, err error) {
	return db.ReadUpTo(id, 1<<62)
}

// ReadUpTo gives nil for an object that is larger than limit.
func (db *Database) ReadUpTo(id string, limit int64) (content []byte, err error) {
	err = db.Stream(id, func(size int64, from io.Reader) error {
		if size > limit {
			return nil
		}
		content = make([]byte, size)
		_, err := io.ReadFull(from, content)
		return err
	})
	return content, err
}

// Sizes gives the size of each of ids that the database has.
func (db *Database) Sizes(ctx context.Context, ids []string) (map[string]int64, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return ListSizes(ctx, db.Git, Terminated(ids, "\n"))
}

// ListSizes is Sizes for any repository, with the ids as lines.
func ListSizes(ctx context.Context, g Command, ids string, options ...string) (map[string]int64, error) {
	out, err := g.Output(ctx, ids, append([]string{"cat-file", "--buffer", "--batch-check=%(objectname) %(objectsize)"}, options...)...)
	sizes := map[string]int64{}
	for line := range strings.Lines(out) {
		id, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if size, err := strconv.ParseInt(text, 10, 64); err == nil {
			sizes[id] = size
		}
	}
	return sizes, err
}

// Write stores a loose object, and gives its id.
func (db *Database) Write(kind string, content []byte) (string, error) {
	return db.WriteFrom(kind, int64(len(content)), bytes.NewReader(content))
}

// idleSqueezers are reused because each takes over a megabyte. A sync.Pool would make one for each processor.
var idleSqueezers = make(chan *zlib.Writer, 4)

// takeSqueezer gives a compressor, which the caller must Reset.
func takeSqueezer() (squeezer *zlib.Writer, giveBack func()) {
	select {
	case squeezer = <-idleSqueezers:
	default:
		squeezer, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // The level is valid.
	}
	return squeezer, func() {
		select {
		case idleSqueezers <- squeezer:
		default:
		}
	}
}

// WriteFrom is Write for content that need not fit in memory.
func (db *Database) WriteFrom(kind string, size int64, content io.Reader) (string, error) {
	file, err := os.CreateTemp(db.ObjectsDir(), "tmp")
	if err != nil {
		return "", err
	}
	squeezer, giveBack := takeSqueezer()
	defer giveBack()
	out := bufio.NewWriter(file)
	squeezer.Reset(out)
	sum := db.Hash()
	both := io.MultiWriter(squeezer, sum)
	_, headerErr := io.WriteString(both, objectHeader(kind, size))
	_, err = io.CopyN(both, content, size)
	id := hex.EncodeToString(sum.Sum(nil))
	folder := filepath.Join(db.ObjectsDir(), id[:2])
	if err := cmp.Or(headerErr, err, squeezer.Close(), out.Flush(), file.Close(), os.MkdirAll(folder, 0o777)); err != nil {
		return "", err
	}
	return id, os.Rename(file.Name(), filepath.Join(folder, id[2:]))
}
