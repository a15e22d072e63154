package workspace

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// Git apply passes over every line that it does not know, so it can make another
// tree than a patch means and say nothing. We read the patch first, and account for each line.

// fileDiff is the part of a patch that is about one file.
type fileDiff struct {
	// line is where it starts, and text is all of it.
	line int
	text []byte
	// gitHeader is what follows "diff --git", if the diff is git's.
	gitHeader string
	// oldName and newName are as the --- and +++ lines give them. movedFrom and movedTo are as a rename or copy does.
	oldName, newName, movedFrom, movedTo string
	// oldID and newID are the starts of the two blobs' ids, if an index line gives them.
	oldID, newID string
	created      bool
	// unanchored is set if a hunk has no context, and is not at the start of the file either.
	unanchored, contextless bool

	// oldPath and newPath are in the repository, once the prefixes are known.
	oldPath, newPath string
}

// patchStep is the diffs of one commit of a series, or else all of them.
type patchStep []*fileDiff

const remakeFix = "make it again with `git diff --binary --no-color --no-ext-diff --no-textconv`, after `git add -N` for new files"

// unclearPatch refuses a patch for what one of its lines is.
func unclearPatch(line int, what, fix string) error {
	return event.Reason{Code: event.CodePatchDoesNotApply, Verdict: event.Rejected, Message: fmt.Sprintf("line %d of the patch %s", line, what), Fix: fix}
}

var (
	mailStart = textmatch.Pattern(`^From (?:[0-9a-f]{40,64}|\S+@\S+) \w{3} \w{3} [ \d]?\d \d\d:`)
	logStart  = textmatch.Pattern(`^commit [0-9a-f]{7,64}\b`)
	encoded   = textmatch.Pattern(`(?i)^(?:Content-Transfer-Encoding: *(?:quoted-printable|base64)|Content-Type:.*format="?flowed)`)
	// leftOut matches what diff, git and svn print in place of a change.
	leftOut = textmatch.Pattern(`^(?:Only in .*: |(?:Binary files|Files|Symbolic links) .* differ$|Binary file .* has changed|File .* is an? .* while file |` +
		`Common subdirectories: |Submodule .* (?:[0-9a-f]+\.\.|contains )|\* Unmerged path |diff --(?:cc|combined) |Cannot display: |Property changes on: |diff: )`)
	hunkHeader = textmatch.Pattern(`^@@ -(\d{1,9})(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@`)
)

// patchReader goes through a patch, which ends with a newline, line by line.
type patchReader struct {
	rest   []byte
	number int
}

// peek gives the next line without its newline, or "" at the end.
func (r *patchReader) peek() string {
	line, _, _ := bytes.Cut(r.rest, []byte("\n"))
	return string(line)
}

func (r *patchReader) next() string {
	line := r.peek()
	r.rest, r.number = r.rest[min(len(line)+1, len(r.rest)):], r.number+1
	return line
}

// atDiff reports whether a file's diff starts here.
func (r *patchReader) atDiff() bool {
	ahead := *r
	first := ahead.next()
	isPlainDiff := strings.HasPrefix(first, "--- ") && strings.HasPrefix(ahead.next(), "+++ ") && strings.HasPrefix(ahead.next(), "@@ ")
	return isPlainDiff || strings.HasPrefix(first, "diff --git ")
}

// where is what the lines between two diffs can be.
type where int

const (
	inProse   where = iota // before the first diff, or in a signature
	inMessage              // in a commit's message, which may say anything
	afterDiff              // right after a diff, where a stray line may be a lost part of it
)

// parsePatch gives the steps of a patch, or a Reason if some line of it would be passed over.
func parsePatch(text []byte) (steps []patchStep, err error) {
	r, at, newStep, fromLog := &patchReader{rest: text}, inProse, true, false
	for len(r.rest) > 0 {
		if r.atDiff() {
			diff, err := r.readDiff()
			if err != nil {
				return nil, err
			}
			if newStep {
				steps = append(steps, nil)
			}
			steps[len(steps)-1], at, newStep = append(steps[len(steps)-1], diff), afterDiff, false
			continue
		}
		switch line := r.next(); {
		case mailStart().MatchString(line):
			at, newStep = inMessage, true
		case logStart().MatchString(line) && at != inMessage:
			if fromLog && len(steps) > 0 {
				return nil, unclearPatch(r.number, "starts a second commit of git log, whose order cannot be told", "use `git format-patch --stdout BASE`, or --head")
			}
			at, fromLog = inProse, true
		case line == "---" && at == inMessage, textmatch.HasAnyPrefix(line+"\n", "-- \n", "--\n", "base-commit: ") && at == afterDiff:
			at = inProse
		default:
			if err := r.checkBetween(line, at); err != nil {
				return nil, err
			}
		}
	}
	return steps, nil
}

// checkBetween judges a line that is no part of a diff.
func (r *patchReader) checkBetween(line string, at where) error {
	quoted := strconv.Quote(safetext.Clip(line, 120))
	switch {
	case strings.HasPrefix(line, "\x1b["):
		return unclearPatch(r.number, "has colour codes", remakeFix)
	case encoded().MatchString(line):
		return unclearPatch(r.number, "says that a mail program has encoded it", "apply it with `git am`, and use --head")
	case at != inMessage && leftOut().MatchString(line):
		return unclearPatch(r.number, "says that a file was left out: "+quoted, remakeFix)
	case strings.HasPrefix(line, "diff ") && strings.HasPrefix(r.peek(), "--- "):
		return unclearPatch(r.number, "is from a comparison of folders, as by diff -ru, which leaves out empty files, links and modes without a word", remakeFix)
	case at != inMessage && textmatch.HasAnyPrefix(line, "@@ -", "***************"):
		return unclearPatch(r.number, "starts a hunk that belongs to no unified diff", remakeFix)
	case at == afterDiff && strings.TrimSpace(line) != "" && !textmatch.HasAnyPrefix(line, "Index: ", "=====", "```"):
		return unclearPatch(r.number, "is part of no hunk, and would be passed over: "+quoted, remakeFix)
	}
	return nil
}

func (r *patchReader) readDiff() (*fileDiff, error) {
	start, diff := r.rest, &fileDiff{line: r.number + 1}
	if strings.HasSuffix(r.peek(), "\r") {
		return nil, unclearPatch(diff.line, "ends with CRLF while others do not, so the files' own line endings cannot be told", remakeFix)
	}
	if header, found := strings.CutPrefix(r.peek(), "diff --git "); found {
		diff.gitHeader = header
		r.next()
		for diff.takeHeader(r.peek()) {
			r.next()
		}
	}
	if r.peek() == "GIT binary patch" {
		r.next()
		r.skipBinary()
	} else if strings.HasPrefix(r.peek(), "--- ") {
		diff.oldName = nameOn(r.next())
		diff.newName = nameOn(r.next())
		diff.created = diff.created || diff.oldName == devNull
	}
	for strings.HasPrefix(r.peek(), "@@ ") {
		if err := r.readHunk(diff); err != nil {
			return nil, err
		}
	}
	diff.text = start[:len(start)-len(r.rest)]
	return diff, nil
}

// takeHeader reports whether a line is one of git's extended headers, and notes what it says.
func (d *fileDiff) takeHeader(line string) bool {
	word, rest, _ := strings.Cut(line, " ")
	switch side, name, _ := strings.Cut(rest, " "); {
	case word == "index":
		d.oldID, d.newID, _ = strings.Cut(side, "..")
	case (word == "rename" || word == "copy") && side == "from":
		d.movedFrom = name
	case (word == "rename" || word == "copy") && side == "to":
		d.movedTo = name
	case strings.HasPrefix(line, "new file mode "):
		d.created = true
	default:
		return textmatch.HasAnyPrefix(line, "old mode ", "new mode ", "deleted file mode ", "similarity index ", "dissimilarity index ")
	}
	return true
}

// skipBinary passes the forward and the reverse half, each of which ends with an empty line.
func (r *patchReader) skipBinary() {
	for textmatch.HasAnyPrefix(r.peek(), "literal ", "delta ") {
		for r.peek() != "" {
			r.next()
		}
		r.next()
	}
}

func (r *patchReader) readHunk(diff *fileDiff) error {
	header := hunkHeader().FindStringSubmatch(r.next())
	if header == nil {
		return unclearPatch(r.number, "is not the header of a hunk", remakeFix)
	}
	number := func(text string) int {
		n, _ := strconv.Atoi(cmp.Or(text, "1")) // The pattern allows only short numbers.
		return n
	}
	line, start, oldLeft, newLeft := r.number, number(header[1]), number(header[2]), number(header[3])
	atStart, hasContext := start == 0 || start == 1 && oldLeft > 0, false
	for oldLeft > 0 || newLeft > 0 {
		if len(r.rest) == 0 {
			return unclearPatch(line, "starts a hunk that is cut short", remakeFix)
		}
		switch r.rest[0] {
		case ' ', '\n': // An editor may have trimmed an empty line's space.
			oldLeft, newLeft, hasContext = oldLeft-1, newLeft-1, true
		case '-':
			oldLeft--
		case '+':
			newLeft--
		case '\\':
		default:
			return unclearPatch(r.number+1, "does not fit its hunk, as happens with wrapped lines, colour and --word-diff", remakeFix)
		}
		if r.next(); oldLeft < 0 || newLeft < 0 {
			return unclearPatch(line, "gives other counts of lines than its hunk has", remakeFix)
		}
	}
	if strings.HasPrefix(r.peek(), `\`) {
		r.next()
	}
	diff.contextless = diff.contextless || !hasContext
	diff.unanchored = diff.unanchored || !hasContext && !atStart
	return nil
}

// asGitWroteIt undoes what an editor or a Windows shell does to a saved patch.
func asGitWroteIt(text []byte) ([]byte, error) {
	if bytes.HasPrefix(text, []byte("\xff\xfe")) || bytes.HasPrefix(text, []byte("\xfe\xff")) {
		var err error
		if text, err = safetext.Decode(text); err != nil {
			return nil, err
		}
	}
	text = bytes.TrimPrefix(text, []byte("\xef\xbb\xbf"))
	// A patch to a CRLF file has CRs only on the file's own lines, never on its headers.
	if bytes.Count(text, []byte("\n")) == bytes.Count(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		text = append(text, '\n')
	}
	return text, nil
}
