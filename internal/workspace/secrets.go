package workspace

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/runwarrant/runwarrant/internal/git"
	"github.com/runwarrant/runwarrant/internal/redact"
)

// Holder is a changed file that holds a secret's value, in its path or its new content.
type Holder struct {
	File
	// Brought names the secrets that the file did not hold before in the same spelling.
	Brought []string
}

// Holders finds the files that hold the redactor's secrets.
func (s *Snapshot) Holders(ctx context.Context, redactor *redact.Redactor, files []File) ([]Holder, error) {
	if redactor == nil {
		return nil, nil
	}
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	clean, err := db.plainlyClean(redactor, newBlobs(files))
	if err != nil {
		return nil, err
	}
	var holders []Holder
	for _, f := range files {
		var inContent []string
		if !clean[f.NewID] {
			if inContent, err = s.secretsIn(ctx, redactor, f.now()); err != nil {
				return nil, err
			}
		}
		inPath := redactor.Matches([]byte(f.Path))
		if len(inContent)+len(inPath) == 0 {
			continue
		}
		brought, err := s.brought(redactor, f, inContent)
		if err != nil {
			return nil, err
		}
		if f.Status == Added {
			for _, match := range inPath {
				brought = append(brought, match.Name)
			}
		}
		slices.Sort(brought)
		holders = append(holders, Holder{f, slices.Compact(brought)})
	}
	return holders, nil
}

// plainlyClean picks out, in one pass, the small blobs that are no LFS pointer and hold no secret.
func (db *database) plainlyClean(redactor *redact.Redactor, ids []string) (map[string]bool, error) {
	clean := make(map[string]bool, len(ids))
	var blob bytes.Buffer
	return clean, db.StreamAll(ids, func(id string, size int64, content io.Reader) error {
		if blob.Reset(); size > smallBlob {
			return nil
		}
		_, err := blob.ReadFrom(content)
		_, isPointer := parsePointer(blob.Bytes())
		clean[id] = !isPointer && len(redactor.Matches(blob.Bytes())) == 0
		return err
	})
}

// HeldBefore finds the files whose old content holds a secret.
func (s *Snapshot) HeldBefore(ctx context.Context, redactor *redact.Redactor, files []File) (held []File, err error) {
	if redactor == nil {
		return nil, nil
	}
	files = slices.DeleteFunc(slices.Clone(files), func(f File) bool { return !f.was().IsBlob() })
	ids := make([]string, len(files))
	for i, f := range files {
		ids[i] = f.OldID
	}
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	clean, err := db.plainlyClean(redactor, ids)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if clean[f.OldID] {
			continue
		}
		if names, err := s.secretsIn(ctx, redactor, f.was()); err != nil {
			return nil, err
		} else if len(names) > 0 {
			held = append(held, f)
		}
	}
	return held, nil
}

func (s *Snapshot) secretsIn(ctx context.Context, redactor *redact.Redactor, n git.Node) ([]string, error) {
	if !n.IsBlob() {
		return nil, nil
	}
	blob, err := s.Blob(ctx, n.ID)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	return redactor.Find(blob)
}

// brought gives those of the secrets in a file's new content that its old content does not have.
func (s *Snapshot) brought(redactor *redact.Redactor, f File, names []string) ([]string, error) {
	if len(names) == 0 || !f.was().IsBlob() {
		return names, nil
	}
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	old, content, err := db.bothSides(f)
	if _, inLFS := parsePointer(content); inLFS || err != nil {
		return names, err
	}
	_, lacking := borrowSecrets(redactor, content, old)
	return lacking, nil
}

// bothSides reads a modified file. Old content that is too large for memory reads as empty.
func (db *database) bothSides(f File) (old, content []byte, err error) {
	if old, err = db.ReadUpTo(f.OldID, MaxChangeBytes); err == nil {
		content, err = db.Read(f.NewID)
	}
	return old, content, err
}

// borrowSecrets cuts content into pieces, of which each secret is a span of old. It names those that old lacks.
func borrowSecrets(redactor *redact.Redactor, content, old []byte) (pieces []git.Piece, lacking []string) {
	places, done := map[string]int{}, 0
	for _, match := range redactor.Matches(content) {
		if match.End <= done {
			continue
		}
		spelling := content[match.Start:match.End]
		at, known := places[string(spelling)]
		if !known {
			at = bytes.Index(old, spelling)
			places[string(spelling)] = at
		}
		if at < 0 {
			lacking = append(lacking, match.Name)
			continue
		}
		from := max(match.Start, done)
		pieces = append(pieces, git.Piece{Added: content[done:from]}, git.Piece{Start: at + from - match.Start, End: at + len(spelling)})
		done = match.End
	}
	return append(pieces, git.Piece{Added: content[done:]}), lacking
}
