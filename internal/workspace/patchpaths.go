package workspace

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/safetext"
)

const devNull = "/dev/null"

// nameOn gives the file name on a --- or +++ line, which may end with a date.
func nameOn(line string) string {
	name, _, _ := strings.Cut(line[min(len("--- "), len(line)):], "\t")
	return unquoted(name)
}

// unquoted undoes the quotes that git and diff put round an unusual name.
func unquoted(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// reading is one way to take a diff's names: with so many leading folders stripped, they are these paths.
type reading struct {
	strip            int
	oldPath, newPath string
}

// readings gives the ways in which a diff's names make sense. hasFolder tells what the revision has at its top.
func (d *fileDiff) readings(hasFolder func(string) bool) []reading {
	if d.gitHeader == "" {
		return plainReadings(d.oldName, d.newName, hasFolder)
	}
	if d.movedFrom != "" { // These two lines never have a prefix.
		r := reading{1, unquoted(d.movedFrom), unquoted(d.movedTo)}
		if d.gitHeader == d.movedFrom+" "+d.movedTo {
			r.strip = 0
		}
		return []reading{r}
	}
	// The header has one path twice, and either may hold spaces.
	for at, char := range d.gitHeader[:min(len(d.gitHeader), 8*MaxPathBytes)] {
		if char != ' ' {
			continue
		}
		if r, ok := samePath(unquoted(d.gitHeader[:at]), unquoted(d.gitHeader[at+1:])); ok {
			return []reading{r}
		}
	}
	return nil
}

// samePath reads two names as one path, with no prefix or with one folder before each.
func samePath(before, after string) (reading, bool) {
	if before == after && !strings.HasPrefix(before, "./") {
		return reading{0, before, before}, true
	}
	_, oldPath, _ := strings.Cut(before, "/")
	_, newPath, _ := strings.Cut(after, "/")
	return reading{1, oldPath, newPath}, oldPath == newPath && oldPath != ""
}

// plainReadings is for diff -u, whose names are whatever its user typed.
func plainReadings(before, after string, hasFolder func(string) bool) []reading {
	if before == devNull {
		return loneReadings(after, "b", hasFolder)
	} else if after == devNull {
		return loneReadings(before, "a", hasFolder)
	}
	oldTop, _, _ := strings.Cut(before, "/")
	newTop, _, _ := strings.Cut(after, "/")
	if r, ok := samePath(before, after); ok {
		// src.orig/x against src/x may well mean src/x.
		gitsPrefixes := oldTop == "a" && newTop == "b"
		stripsOtherNames := r.strip == 1 && !gitsPrefixes
		if stripsOtherNames && (hasFolder(oldTop) || hasFolder(newTop)) {
			return nil
		}
		return []reading{r}
	}
	// A copy with an ending, such as x.orig, stands for the file itself.
	file, other := min(before, after), max(before, after)
	if ending, found := strings.CutPrefix(other, file); found && !strings.Contains(ending, "/") {
		r, _ := samePath(file, file)
		return []reading{r}
	}
	return nil
}

// loneReadings is for the one name of a new or deleted file, whose prefix git would make usual.
func loneReadings(name, usual string, hasFolder func(string) bool) []reading {
	top, rest, nested := strings.Cut(name, "/")
	whole, stripped := reading{0, name, name}, reading{1, rest, rest}
	switch {
	case !nested, top != usual && hasFolder(top):
		return []reading{whole}
	case top == ".", top == usual && !hasFolder(top):
		return []reading{stripped}
	}
	return []reading{whole, stripped}
}

// findPaths gives how many leading folders the names of a step have, and fills in its paths.
// It refuses unless exactly one number fits every diff.
func (step patchStep) findPaths(hasFolder func(string) bool) (strip int, err error) {
	var fits [2]int
	all := make([][]reading, len(step))
	for i, diff := range step {
		all[i] = diff.readings(hasFolder)
		for _, r := range all[i] {
			fits[r.strip]++
		}
		if max(fits[0], fits[1]) <= i {
			return 0, diff.unclearPrefix()
		}
	}
	if fits[0] == fits[1] {
		return 0, step[0].unclearPrefix()
	}
	strip = slices.Index(fits[:], len(step))
	for i, diff := range step {
		r := all[i][slices.IndexFunc(all[i], func(r reading) bool { return r.strip == strip })]
		diff.oldPath, diff.newPath = r.oldPath, r.newPath
	}
	return strip, nil
}

func (d *fileDiff) unclearPrefix() error {
	names := safetext.Line(safetext.Clip(cmp.Or(d.gitHeader, d.oldName+" "+d.newName), 200))
	return unclearPatch(d.line, "names a file without git's prefixes a/ and b/, so its place in the repository cannot be told: "+names, remakeFix)
}
