package report

import (
	"io"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/safetext"
)

// The bounds on what is held of a patch. Past them, lines are only counted.
const (
	maxHeldLines     = 200_000
	maxHeldBytes     = 32 << 20
	maxHeldLineBytes = 16 << 10
)

// fileDiff is one file's part of a patch.
type fileDiff struct {
	// Path is spelled as in a result. From is its earlier path, if it was renamed.
	Path, From     string
	Added, Removed int
	Lines          []diffLine
	// Omitted counts the lines that are not in Lines.
	Omitted int
	// Endings says which lines changed only their ending. They are not among Added and Removed.
	Endings string

	isNew, isDeleted, isBinary bool
	// isCut means that a line is shortened or left out, so that its sides cannot be compared.
	isCut bool
	// mode and blob are those of a file that is new or deleted.
	mode, blob string
}

// readDiff splits a patch by file, and shows renames and changed line endings for what they are.
func readDiff(patch io.Reader) ([]*fileDiff, error) {
	files, err := splitPatch(patch)
	files = findRenames(files)
	for _, file := range files {
		file.setEndingsApart()
	}
	return files, err
}

func splitPatch(patch io.Reader) ([]*fileDiff, error) {
	var files []*fileDiff
	heldLines, heldBytes := 0, 0
	for line, err := range patchLines(patch, maxHeldLineBytes) {
		if err != nil {
			return files, err
		}
		if line.Kind == lineFile {
			files = append(files, &fileDiff{Path: pathOfHeader(line.Text)})
			continue
		}
		if len(files) == 0 || line.Kind == lineBinary {
			continue
		}
		file := files[len(files)-1]
		if line.Kind == lineHeader && file.takeHeader(line.Text) {
			continue
		}
		heldLines, heldBytes = heldLines+1, heldBytes+len(line.Text)
		file.count(line)
		if heldLines > maxHeldLines || heldBytes > maxHeldBytes {
			file.Omitted, file.isCut = file.Omitted+1, true
			continue
		}
		file.isCut = file.isCut || len(line.Text) > maxHeldLineBytes/2 && strings.HasSuffix(line.Text, "…")
		file.Lines = append(file.Lines, line)
	}
	return files, nil
}

func (f *fileDiff) count(line diffLine) {
	switch line.Kind {
	case lineAdded:
		f.Added++
	case lineRemoved:
		f.Removed++
	}
}

// takeHeader notes what a line of git's header says, and reports whether it need not be shown.
func (f *fileDiff) takeHeader(text string) bool {
	const ordinary = "100644"
	if mode, is := strings.CutPrefix(text, "new file mode "); is {
		f.isNew, f.mode = true, mode
		return mode == ordinary
	}
	if mode, is := strings.CutPrefix(text, "deleted file mode "); is {
		f.isDeleted, f.mode = true, mode
		return mode == ordinary
	}
	if blobs, is := strings.CutPrefix(text, "index "); is {
		before, after, _ := strings.Cut(blobs, "..")
		f.blob = after
		if f.isDeleted {
			f.blob = before
		}
		return true
	}
	f.isBinary = f.isBinary || text == "GIT binary patch" || strings.HasPrefix(text, "Binary files ")
	return strings.HasPrefix(text, "--- ") || strings.HasPrefix(text, "+++ ")
}

// pathOfHeader reads "diff --git a/P b/P". Our patches have no renames, so the two names are equally long.
func pathOfHeader(header string) string {
	names := strings.TrimPrefix(header, "diff --git ")
	name := names[:len(names)/2]
	if raw, err := strconv.Unquote(name); err == nil {
		name = raw
	}
	return safetext.Path(strings.TrimPrefix(name, "a/"))
}

// status is the word for what became of the file.
func (f *fileDiff) status() string {
	switch {
	case f.From != "":
		return "renamed from " + f.From
	case f.isNew:
		return "added"
	case f.isDeleted:
		return "deleted"
	}
	return "modified"
}
