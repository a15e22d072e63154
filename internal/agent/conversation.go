package agent

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// The bounds on the conversation that is kept between turns. Past them nothing
// is kept, and the next turn starts a new one.
const (
	MaxConversation      = 256 << 20
	maxConversationFiles = 2000
	maxConversationDepth = 12
)

var errTooLarge = errors.New("the conversation is too large to keep")

// conversation carries an agent's own transcript from one sandbox to the next.
// The agent writes to a layer over the kept folder, never to the run's folder.
type conversation struct {
	kept, written string
	used          bool
}

// holds says whether a transcript of the session was kept. Each CLI puts at least the id's first part in the file's name.
func (c *conversation) holds(session string) bool {
	if !isSession(session) || c.kept == "" {
		return false
	}
	names, _ := regularFiles(c.kept) // What cannot be read cannot be resumed.
	return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(filepath.Base(name), session[:8]) })
}

// KeepConversation does for a turn whose supervisor was killed what Run does at a turn's end: kept and
// written are its State and Written. Every process of the turn must be dead. It may be called again.
func KeepConversation(kept, written string, redactor *redact.Redactor) error {
	return (&conversation{kept: kept, written: written, used: Exists(written)}).save(redactor)
}

func (c *conversation) mounts(target string) ([]sandbox.Mount, error) {
	if target == "" || c.kept == "" {
		return nil, nil
	}
	c.used = true
	err := errors.Join(os.MkdirAll(c.kept, 0o700), os.MkdirAll(c.written, 0o700))
	return []sandbox.Mount{{Target: target, Lower: []string{c.kept}, Upper: c.written, Writable: true}}, err
}

// save copies the regular files that the turn wrote over those that were kept.
func (c *conversation) save(redactor *redact.Redactor) error {
	if !c.used {
		return nil
	}
	names, err := regularFiles(c.written)
	if err != nil {
		// The agent made it unreadable or too large. That costs it its memory, not its work.
		return os.RemoveAll(c.kept)
	}
	for _, name := range names {
		err := copyRedacted(filepath.Join(c.kept, name), filepath.Join(c.written, name), redactor)
		swappedFileAndFolder := errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) || errors.Is(err, fs.ErrExist)
		if swappedFileAndFolder || errors.Is(err, fs.ErrPermission) {
			return os.RemoveAll(c.kept)
		} else if err != nil {
			return fmt.Errorf("keeping the agent's conversation: %w", err)
		}
	}
	return nil
}

// regularFiles lists the transcripts under dir. No process can change it any
// more, and the walk follows no link.
func regularFiles(dir string) (names []string, err error) {
	var size int64
	seen := 0
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if seen++; seen > maxConversationFiles || strings.Count(name, "/") > maxConversationDepth {
			return errTooLarge
		}
		if ext := filepath.Ext(name); !entry.Type().IsRegular() || ext != ".jsonl" && ext != ".json" {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		if size > MaxConversation {
			return errTooLarge
		}
		names = append(names, name)
		return nil
	})
	return names, err
}

// copyRedacted replaces a transcript in one step, so that a kill or a full disk leaves the earlier turns whole.
func copyRedacted(to, from string, redactor *redact.Redactor) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	size, err := wholeRecords(source)
	if err != nil || size == 0 {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return hostpath.WriteWhole(to, 0o600, func(file io.Writer) error {
		_, err := redactor.Copy(file, io.LimitReader(source, size))
		return err
	})
}

// wholeRecords is a transcript's size without a last line that a kill tore. The
// next turn would append to that line, and half a secret in it is not redacted.
func wholeRecords(file *os.File) (int64, error) {
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, err
	}
	block := make([]byte, 64<<10)
	for filepath.Ext(file.Name()) == ".jsonl" && end > 0 {
		start := max(end-int64(len(block)), 0)
		if _, err := file.ReadAt(block[:end-start], start); err != nil {
			return 0, err
		}
		newline := bytes.LastIndexByte(block[:end-start], '\n')
		end = start + int64(newline+1)
		if newline >= 0 {
			break
		}
	}
	_, err = file.Seek(0, io.SeekStart)
	return end, err
}
