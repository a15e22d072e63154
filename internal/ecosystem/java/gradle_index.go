package java

import (
	"bytes"
	"iter"
	"strings"

	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// Gradle's indexes are trees of binary records. Only the texts in them are read here, and each has its length before
// it. What is not understood gives no download an origin, and so leaves it withheld.

// placeStart begins a download's path in the cache, or an address.
var placeStart = textmatch.Pattern(`files-2\.1/|(?:https?|sftp|s3|gcs)://`)

// textAt reads the text whose length is written at a place, as Kryo does it: the length plus one, in one
// byte of 10xxxxxx or in two of 11xxxxxx 0xxxxxxx. It gives no text if something else is there.
func textAt(index []byte, at int) (start, end int) {
	if at < 0 || at+1 >= len(index) || index[at]&0x80 == 0 {
		return 0, 0
	}
	start, size := at+1, int(index[at]&0x3f)
	if index[at]&0x40 != 0 {
		start, size = at+2, size|int(index[at+1])<<6
	}
	if size == 0 || start+size-1 > len(index) {
		return 0, 0
	}
	return start, start + size - 1
}

// places gives where each path and address in an index starts and ends.
func places(index []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for _, match := range placeStart().FindAllIndex(index, -1) {
			for _, lengthAt := range []int{match[0] - 1, match[0] - 2} {
				if start, end := textAt(index, lengthAt); start == match[0] && end > start && !yield(start, end) {
					return
				}
			}
		}
	}
}

// downloadsIn reads the index of addresses. A record has a file, the time in 8 bytes, a 1 if more follows, and the address.
func downloadsIn(index []byte) iter.Seq2[string, string] {
	const timeSize = 8
	return func(yield func(file, address string) bool) {
		for start, end := range places(index) {
			file, flagAt := string(index[start:end]), end+timeSize
			from, to := textAt(index, flagAt+1)
			hasAddress := to > from && index[flagAt] == 1
			if hasAddress && strings.HasPrefix(file, gradleFiles) && !yield(file, string(index[from:to])) {
				return
			}
		}
	}
}

// blankPlaces overwrites some of an index's paths and addresses. Every record keeps its size, and
// Gradle takes one whose file does not exist for a download that it lacks.
func blankPlaces(index []byte, isUnwanted func(place string) bool) {
	for start, end := range places(index) {
		if isUnwanted(string(index[start:end])) {
			copy(index[start:end], bytes.Repeat([]byte("x"), end-start))
		}
	}
}
