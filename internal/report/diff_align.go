package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/runwarrant/runwarrant/internal/phrase"
)

// A run's folder holds patches and no trees, and must be readable without its repository.
// So the comparisons here work on the lines of each side that a patch happens to show.

// sourceLine is a line of one side of a file.
type sourceLine struct {
	number int
	text   string
	// isUnended marks a last line with no newline after it.
	isUnended bool
}

const noNewline = `\ No newline at end of file`

// sides gives the lines that the patch shows of the file, before and after.
func (f *fileDiff) sides() (before, after []sourceLine) {
	for i, line := range f.Lines {
		if !line.isSource() {
			continue
		}
		isUnended := i+1 < len(f.Lines) && f.Lines[i+1].Text == noNewline
		if line.Kind != lineAdded {
			before = append(before, sourceLine{line.Old, line.code(), isUnended})
		}
		if line.Kind != lineRemoved {
			after = append(after, sourceLine{line.New, line.code(), isUnended})
		}
	}
	return before, after
}

// align makes the file's lines the difference between two sides. Lines are the same if their keys are.
func (f *fileDiff) align(before, after []sourceLine, key func(string) string) {
	join := func(side []sourceLine) []byte {
		var text bytes.Buffer
		for _, line := range side {
			text.WriteString(key(line.text) + when(line.isUnended, "\x00") + "\n")
		}
		return text.Bytes()
	}
	f.Lines = slices.DeleteFunc(f.Lines, func(l diffLine) bool {
		return !strings.HasPrefix(l.Text, "old mode ") && !strings.HasPrefix(l.Text, "new mode ")
	})
	f.Added, f.Removed = 0, 0
	lastOld, lastNew := -1, -1
	for line := range patchLines(bytes.NewReader(diff.Diff("a", join(before), "b", join(after))), 1<<10) {
		if !line.isSource() {
			continue
		}
		var source sourceLine
		if line.Old > 0 {
			source = before[line.Old-1]
			line.Old = source.number
		}
		if line.New > 0 {
			source = after[line.New-1]
			line.New = source.number
		}
		skipsOld, skipsNew := line.Old > 0 && lastOld >= 0 && line.Old != lastOld+1, line.New > 0 && lastNew >= 0 && line.New != lastNew+1
		if isFirst := lastOld < 0 && lastNew < 0; isFirst || skipsOld || skipsNew {
			f.Lines = append(f.Lines, diffLine{Kind: lineHunk, Text: fmt.Sprintf("@@ from line %d @@", cmp.Or(line.New, line.Old))})
			lastOld, lastNew = -1, -1
		}
		lastOld, lastNew = cmp.Or(line.Old, lastOld), cmp.Or(line.New, lastNew)
		line.Text = line.Text[:1] + source.text
		f.count(line)
		f.Lines = append(f.Lines, line)
		if source.isUnended {
			f.Lines = append(f.Lines, diffLine{Kind: lineHeader, Text: noNewline})
		}
	}
}

func asItIs(text string) string { return text }

func withoutReturn(text string) string { return strings.TrimSuffix(text, "\r") }

// setEndingsApart leaves out the lines that only went from CRLF to LF or back, and says how many did.
func (f *fileDiff) setEndingsApart() {
	hasReturn := func(line diffLine) bool { return line.Kind != lineContext && strings.HasSuffix(line.Text, "\r") }
	if f.isCut || !slices.ContainsFunc(f.Lines, hasReturn) {
		return
	}
	removed := map[string]int{}
	for _, line := range f.Lines {
		if line.Kind == lineRemoved {
			removed[line.code()]++
		}
	}
	var lostReturn, gainedReturn bool
	for _, line := range f.Lines {
		if code := line.code(); line.Kind == lineAdded {
			lostReturn = lostReturn || removed[code+"\r"] > 0
			gainedReturn = gainedReturn || code != withoutReturn(code) && removed[withoutReturn(code)] > 0
		}
	}
	if !lostReturn && !gainedReturn {
		return
	}
	apart := *f
	apart.Lines = slices.Clone(f.Lines)
	before, after := f.sides()
	apart.align(before, after, withoutReturn)
	if lines := f.Added - apart.Added; lines > 0 {
		*f = apart
		f.Endings = "the line endings of " + count(lines, "more line") + " go " + phrase.Join(" and ", when(lostReturn, "from CRLF to LF"), when(gainedReturn, "from LF to CRLF"))
	}
}

// findRenames joins each new file to a deleted one with the same content or, as git does, with half of its lines.
func findRenames(files []*fileDiff) []*fileDiff {
	// A line that many files have, such as a closing bracket, does not tell them apart.
	const mostHolders = 50
	byBlob, holders := map[string][]*fileDiff{}, map[string][]*fileDiff{}
	for _, file := range files {
		if file.isDeleted {
			byBlob[file.blob] = append(byBlob[file.blob], file)
			for text := range file.distinctLines() {
				holders[text] = append(holders[text], file)
			}
		}
	}
	if len(byBlob) == 0 {
		return files
	}
	taken := map[*fileDiff]bool{}
	canBecome := func(old, file *fileDiff) bool { return !taken[old] && old.mode == file.mode && old.Path != file.Path }
	for _, file := range files {
		hasContent := file.Added > 0 || file.isBinary
		if !file.isNew || file.blob == "" || !hasContent {
			continue
		}
		if i := slices.IndexFunc(byBlob[file.blob], func(old *fileDiff) bool { return canBecome(old, file) }); i >= 0 {
			old := byBlob[file.blob][i]
			*file, taken[old] = fileDiff{Path: file.Path, From: old.Path}, true
		}
	}
	for _, file := range files {
		if !file.isNew {
			continue
		}
		lines, shared := file.distinctLines(), map[*fileDiff]int{}
		for text := range lines {
			for _, old := range holders[text][:min(len(holders[text]), mostHolders)] {
				if canBecome(old, file) {
					shared[old]++
				}
			}
		}
		if len(shared) == 0 {
			continue
		}
		old := slices.MaxFunc(slices.Collect(maps.Keys(shared)), func(a, b *fileDiff) int { return cmp.Or(shared[a]-shared[b], cmp.Compare(b.Path, a.Path)) })
		if 2*shared[old] >= max(len(lines), len(old.distinctLines())) {
			before, _ := old.sides()
			_, after := file.sides()
			file.align(before, after, asItIs)
			file.From, file.isNew, taken[old] = old.Path, false, true
		}
	}
	return slices.DeleteFunc(files, func(file *fileDiff) bool { return taken[file] })
}

// distinctLines gives the lines of a whole file that say something, each once.
func (f *fileDiff) distinctLines() map[string]bool {
	lines := map[string]bool{}
	for _, line := range f.Lines {
		if text := strings.TrimSpace(line.code()); line.isSource() && text != "" && !f.isCut {
			lines[text] = true
		}
	}
	return lines
}

// readDiffSince gives what differs between the trees that two patches make of one revision.
func readDiffSince(earlierPatch, patch io.Reader) ([]*fileDiff, error) {
	versions := map[string][2]*fileDiff{}
	for i, source := range []io.Reader{earlierPatch, patch} {
		files, err := splitPatch(source)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			pair := versions[file.Path]
			pair[i] = file
			versions[file.Path] = pair
		}
	}
	var files []*fileDiff
	for _, path := range slices.Sorted(maps.Keys(versions)) {
		earlier, later := cmp.Or(versions[path][0], &fileDiff{}), cmp.Or(versions[path][1], &fileDiff{})
		isSame := earlier.blob == later.blob && earlier.mode == later.mode && slices.Equal(earlier.Lines, later.Lines)
		if isSame {
			continue
		}
		file := &fileDiff{Path: path}
		files = append(files, file)
		if earlier.isOpaque() || later.isOpaque() {
			file.Lines = []diffLine{{Kind: lineHeader, Text: "It changed, and is binary or too large to compare."}}
			continue
		}
		revision := map[int]sourceLine{}
		for _, version := range []*fileDiff{earlier, later} {
			before, _ := version.sides()
			for _, line := range before {
				revision[line.number] = line
			}
		}
		file.align(earlier.applyTo(revision), later.applyTo(revision), asItIs)
		file.isNew = existsOnlyIn(later, earlier)
		file.isDeleted = existsOnlyIn(earlier, later)
	}
	return files, nil
}

func (f *fileDiff) isOpaque() bool { return f.isBinary || f.isCut }

// applyTo gives what the patch makes of the known lines of the revision, by their numbers.
func (f *fileDiff) applyTo(revision map[int]sourceLine) []sourceLine {
	before, lines := f.sides()
	inPatch := map[int]bool{}
	for _, line := range before {
		inPatch[line.number] = true
	}
	// shift is how far the hunks above have moved a line.
	shift, next := 0, 0
	for _, number := range slices.Sorted(maps.Keys(revision)) {
		for ; next < len(f.Lines) && f.Lines[next].Old < number; next++ {
			if line := f.Lines[next]; line.Kind == lineContext {
				shift = line.New - line.Old
			}
		}
		if line := revision[number]; !inPatch[number] {
			line.number += shift
			lines = append(lines, line)
		}
	}
	slices.SortStableFunc(lines, func(a, b sourceLine) int { return a.number - b.number })
	return lines
}

// existsOnlyIn is given what two changes to one revision do to a file, and reports whether only the first leaves it there.
func existsOnlyIn(one, other *fileDiff) bool {
	onlyOneAddsIt := one.isNew && !other.isNew
	onlyOtherDeletesIt := other.isDeleted && !one.isDeleted
	return onlyOneAddsIt || onlyOtherDeletesIt
}
