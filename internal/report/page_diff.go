package report

import (
	"fmt"
	"html"
	"io"
	"slices"
	"strconv"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/phrase"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// The bounds on a page's diff. The patch itself is always whole.
const (
	maxDiffLines     = 50_000
	maxDiffLineBytes = 1000
	// linesPerBlock is the unit that a browser can leave unrendered while it is off screen.
	linesPerBlock = 100
)

// numberedDoubt is a doubt with its place in the page's list, by which the header links to it.
type numberedDoubt struct {
	event.Doubt
	number int
}

func doubtAnchor(number int) string { return fmt.Sprint("doubt-", number+1) }

func (p *Page) diff() g.Node {
	var files, elsewhere g.Group
	doubts := map[string][]numberedDoubt{}
	for number, d := range doubtsByWeight(p.Result) {
		if slices.ContainsFunc(p.patch, func(file *fileDiff) bool { return file.Path == d.Path }) {
			doubts[d.Path] = append(doubts[d.Path], numberedDoubt{d, number})
		} else {
			elsewhere = append(elsewhere, doubtNode(numberedDoubt{d, number}))
		}
	}
	marks, room := marksByPath(p.Proof), maxDiffLines
	for _, file := range byConcern(p.patch, p.findings()) {
		shown := file.Lines[:min(len(file.Lines), room)]
		room -= len(shown)
		files = append(files, fileNode(file, shown, marks[file.Path], doubts[file.Path]))
		delete(doubts, file.Path) // A file that became a link is in the patch twice.
	}
	if p.patchError != nil {
		elsewhere = append(elsewhere, h.P(h.Class("against"), lineNode("The patch cannot be read: "+p.patchError.Error())))
	} else if len(files) == 0 {
		elsewhere = append(elsewhere, hintNode(g.Text("No file differs.")))
	}
	return g.Group{elsewhere, files}
}

func fileNode(file *fileDiff, shown []diffLine, marks fileMarks, doubts []numberedDoubt) g.Node {
	// A doubt stands under its last line, or at the top if the diff does not show that.
	under, atTop := map[int]g.Group{}, g.Group{}
	for _, d := range doubts {
		if i := slices.IndexFunc(shown, func(line diffLine) bool { return d.Line > 0 && line.New == lastLine(d.Doubt) }); i >= 0 {
			under[i] = append(under[i], doubtNode(d))
		} else {
			atTop = append(atTop, doubtNode(d))
		}
	}
	var blocks g.Group
	writer := &lineWriter{marks: marks, fresh: highlighterFor(file.Path)}
	for start, i := 0, 0; i < len(shown); i++ {
		if under[i] != nil || i-start+1 == linesPerBlock || i == len(shown)-1 {
			isFull := i-start+1 == linesPerBlock
			blocks = append(blocks, h.Div(h.Class("lines"+when(isFull, " full")), writer.node(shown[start:i+1])), under[i])
			start = i + 1
		}
	}
	omitted := file.Omitted + len(file.Lines) - len(shown)
	remark := phrase.Join("; ", when(file.status() != "modified", file.status()), file.Endings)
	return h.Details(h.Class("patch"+when(marks != nil, " marked")), h.Data("path", safetext.Line(file.Path)), g.If(len(shown)+len(doubts) > 0, h.Open()),
		h.Summary(h.Code(lineNode(file.Path)), g.If(remark != "", h.Span(h.Class("remark"), lineNode(" "+remark))), g.Text(" "),
			h.Span(h.Class("size"), h.Span(h.Class("plus"), g.Text(fmt.Sprint("+", file.Added))), g.Text(" "), h.Span(h.Class("minus"), g.Text(fmt.Sprint("−", file.Removed))))),
		atTop, blocks,
		g.If(omitted > 0, hintNode(Prose(count(omitted, "more line")+", which `runwarrant diff` prints."))),
		g.If(omitted+len(shown) == 0, hintNode(g.Text("No line differs."))),
	)
}

func doubtNode(d numberedDoubt) g.Node {
	kind := "Doubt"
	if d.Grave {
		kind = "Grave doubt"
	}
	return h.Div(h.Class("doubt "+string(doubtMark(d.Doubt))), h.ID(doubtAnchor(d.number)), h.Role("note"), h.TabIndex("-1"),
		h.P(h.Strong(g.Text(kind)), g.Text(" "), h.Span(h.Class("place"), lineNode(wholePlace(d.Doubt)))),
		h.P(Prose(d.Message)),
		g.If(d.Detail != "", outputNode(d.Detail)),
		g.If(d.Explanation != "", claimNode(explanation(d.Explanation))),
	)
}

// lineWriter writes the lines of one file, in order. It writes bytes and not nodes, since a diff can have a million pieces.
type lineWriter struct {
	marks fileMarks
	// Each hunk starts both of its sides fresh.
	fresh, before, after highlighter
}

func (l *lineWriter) node(lines []diffLine) g.Node {
	return g.NodeFunc(func(w io.Writer) error {
		var out []byte
		for _, line := range lines {
			out = l.appendLine(out, line)
		}
		_, err := w.Write(out)
		return err
	})
}

func (l *lineWriter) appendLine(out []byte, line diffLine) []byte {
	write := func(parts ...string) {
		for _, part := range parts {
			out = append(out, part...)
		}
	}
	write(`<div class="`, string(line.Kind), `"`)
	if line.Old > 0 {
		write(` data-old="`, strconv.Itoa(line.Old), `"`)
	}
	if line.New > 0 {
		write(` data-new="`, strconv.Itoa(line.New), `"`)
	}
	write(">")
	text := safetext.Block(safetext.Clip(withoutReturn(line.Text), maxDiffLineBytes))
	if !line.isSource() || text == "" {
		if line.Kind == lineHunk {
			l.before, l.after = l.fresh, l.fresh
		}
		write(html.EscapeString(text), "</div>")
		return out
	}
	side := &l.after
	if line.Kind == lineRemoved {
		side = &l.before
	}
	write(html.EscapeString(text[:1]))
	for colour, piece := range side.pieces(text[1:]) {
		if colour == untinted {
			write(html.EscapeString(piece))
		} else {
			write(`<span class="`, string(colour), `">`, html.EscapeString(piece), "</span>")
		}
	}
	if line.Kind == lineContext {
		l.before = l.after
	}
	if mark := l.marks.at(line.New); mark != "" {
		write(`<small class="`, html.EscapeString(string(mark)), `">`, markWords(mark), "</small>")
	}
	write("</div>")
	return out
}
