package git

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

var errBadIndex = errors.New("the git index is damaged")

// MappedIndex is an index file that is read in place, since it may be large and only a few entries matter.
type MappedIndex struct {
	Format
	raw []byte
}

// MapIndex opens an index file until Close.
func MapIndex(f Format, path string) (*MappedIndex, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if info.Size() < int64(indexHeaderSize+f) {
		return nil, errBadIndex
	}
	raw, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	return &MappedIndex{f, raw}, err
}

// Close lets go of the file.
func (m *MappedIndex) Close() { _ = unix.Munmap(m.raw) }

func (m *MappedIndex) count() int { return int(binary.BigEndian.Uint32(m.raw[len(indexMagic):])) }

// PathsWith gives the paths that contain part.
func (m *MappedIndex) PathsWith(part string) (paths []string, err error) {
	rest, wanted := m.raw[indexHeaderSize:], []byte(part)
	for range m.count() {
		e, size := firstEntry(m.Format, rest)
		if size == 0 {
			return nil, errBadIndex
		}
		if bytes.Contains(e.Path, wanted) {
			paths = append(paths, string(e.Path))
		}
		rest = rest[size:]
	}
	return paths, nil
}

// indexPlace is where a path is in an index, or would be: its entry's number, and its bytes, which are none if it is absent.
type indexPlace struct{ number, start, end int }

// locate gives the place of each of the sorted paths, and where the entries end.
func (m *MappedIndex) locate(paths []string) (places []indexPlace, end int, err error) {
	end = indexHeaderSize
	for number := range m.count() {
		e, size := firstEntry(m.Format, m.raw[end:])
		if size == 0 {
			return nil, 0, errBadIndex
		}
		for len(places) < len(paths) && paths[len(places)] < string(e.Path) {
			places = append(places, indexPlace{number, end, end})
		}
		if len(places) < len(paths) && paths[len(places)] == string(e.Path) {
			places = append(places, indexPlace{number, end, end + size})
		}
		end += size
	}
	for len(places) < len(paths) {
		places = append(places, indexPlace{m.count(), end, end})
	}
	return places, end, nil
}

// WriteWhole writes into a git folder this index less the deleted paths, plus the
// changed entries. It has no extensions, which would be stale.
func (m *MappedIndex) WriteWhole(gitDir string, changed *Index, deleted []string) error {
	sorted := slices.Clone(deleted)
	for _, e := range changed.Entries {
		sorted = append(sorted, string(e.Path))
	}
	slices.Sort(sorted)
	places, end, err := m.locate(sorted)
	if err != nil {
		return err
	}
	pieces, from, count := [][]byte{nil}, indexHeaderSize, m.count()+len(changed.Entries)
	for i, place := range places {
		pieces, from = append(pieces, m.raw[from:place.start]), place.end
		if place.end > place.start {
			count--
		}
		if e, found := changed.Find(sorted[i]); found {
			pieces = append(pieces, e.stat[:paddedEntrySize(m.Format, len(e.Path))])
		}
	}
	pieces = append(pieces, m.raw[from:end])
	pieces[0] = binary.BigEndian.AppendUint32([]byte(indexMagic), uint32(count))

	file, err := os.Create(filepath.Join(gitDir, "index"))
	if err != nil {
		return err
	}
	sum, out := m.Hash(), bufio.NewWriter(file)
	var hashing sync.WaitGroup
	hashing.Go(func() {
		for _, piece := range pieces {
			sum.Write(piece)
		}
	})
	for _, piece := range pieces {
		_, _ = out.Write(piece) // Flush reports errors.
	}
	hashing.Wait()
	_, _ = out.Write(sum.Sum(nil))
	return cmp.Or(out.Flush(), file.Close())
}

// WriteSplit writes only the changed entries, and a "link" extension that names
// this index and marks what is deleted from it. An entry with the path of an old
// one takes its place, so no replacements need marking. Git will look for this index at sharedAt.
func (m *MappedIndex) WriteSplit(gitDir string, changed *Index, deleted []string, sharedAt string) error {
	var marks []uint64
	if len(deleted) > 0 {
		places, _, err := m.locate(slices.Sorted(slices.Values(deleted)))
		if err != nil {
			return err
		}
		marks = make([]uint64, m.count()/64+1)
		for _, place := range places {
			if place.end > place.start {
				marks[place.number/64] |= 1 << (place.number % 64)
			}
		}
	}
	sum := m.raw[len(m.raw)-int(m.Format):]
	link := slices.Concat(sum, bitmap(marks), bitmap(nil))
	changed.raw = append(binary.BigEndian.AppendUint32(append(changed.raw, "link"...), uint32(len(link))), link...)
	if err := os.Symlink(sharedAt, filepath.Join(gitDir, "sharedindex."+hex.EncodeToString(sum))); err != nil {
		return err
	}
	return changed.Save(filepath.Join(gitDir, "index"))
}

// bitmap gives words in git's EWAH form, uncompressed: the counts of bits and
// of words, one marker that says how many literal words follow, those, and the marker's position.
func bitmap(words []uint64) []byte {
	const literalCountShift = 33
	raw := binary.BigEndian.AppendUint32(nil, uint32(64*len(words)))
	raw = binary.BigEndian.AppendUint32(raw, uint32(1+len(words)))
	raw = binary.BigEndian.AppendUint64(raw, uint64(len(words))<<literalCountShift)
	for _, word := range words {
		raw = binary.BigEndian.AppendUint64(raw, word)
	}
	return binary.BigEndian.AppendUint32(raw, 0)
}
