package git

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"
)

// The kinds of object in a pack.
const (
	PackCommit   = 1
	PackTree     = 2
	PackBlob     = 3
	PackRefDelta = 7
)

// PackObject is an object of a pack. One with no content is read from the database. Only a delta has a base.
type PackObject struct {
	ID, Base string
	Kind     byte
	Content  []byte
}

// WritePack writes a pack of the objects. It is thin if the base of a delta is not among them.
func (db *Database) WritePack(w io.Writer, objects []PackObject) error {
	sum := db.Hash()
	out := bufio.NewWriter(io.MultiWriter(w, sum))
	_, _ = out.Write(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(objects)))) // Flush reports errors.
	squeezer, giveBack := takeSqueezer()
	defer giveBack()
	chunk := make([]byte, 32<<10)
	write := func(object PackObject, size int64, content io.Reader) error {
		header := []byte{object.Kind<<4 | byte(size&0x0f)}
		if size >= 0x10 {
			header[0] |= 0x80
			header = binary.AppendUvarint(header, uint64(size>>4))
		}
		header, _ = hex.AppendDecode(header, []byte(object.Base))
		_, _ = out.Write(header)
		squeezer.Reset(out)
		_, err := io.CopyBuffer(squeezer, content, chunk)
		return cmp.Or(err, squeezer.Close())
	}
	var stored []string
	kinds := map[string]byte{}
	for _, object := range objects {
		if object.Content == nil {
			stored, kinds[object.ID] = append(stored, object.ID), object.Kind
		} else if err := write(object, int64(len(object.Content)), bytes.NewReader(object.Content)); err != nil {
			return err
		}
	}
	if err := db.StreamAll(stored, func(id string, size int64, content io.Reader) error {
		return write(PackObject{Kind: kinds[id]}, size, content)
	}); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err := w.Write(sum.Sum(nil))
	return err
}

// Delta gives an object in git's delta form: both sizes, then instructions that
// insert up to 127 bytes, or copy a span of the old one by 4 bytes of offset and 3 of size.
func Delta(oldSize, newSize int, pieces []Piece) []byte {
	const maxInsert, maxCopy = 0x7f, 0xffffff
	delta := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(oldSize)), uint64(newSize))
	for _, piece := range pieces {
		for chunk := range slices.Chunk(piece.Added, maxInsert) {
			delta = append(append(delta, byte(len(chunk))), chunk...)
		}
		for at := piece.Start; at < piece.End; at += maxCopy {
			size := min(piece.End-at, maxCopy)
			delta = append(binary.LittleEndian.AppendUint32(append(delta, 0xff), uint32(at)), byte(size), byte(size>>8), byte(size>>16))
		}
	}
	return delta
}

// IndexPack adds the pack in a file to a repository, and completes it if it is thin.
func IndexPack(ctx context.Context, g Command, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := g.Pipe(ctx, file, nil, "index-pack", "--stdin", "--fix-thin"); err != nil {
		return fmt.Errorf("%s is damaged, or the repository lacks the commit that it was made on (fetch that first): %w", path, err)
	}
	return nil
}
