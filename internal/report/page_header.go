package report

import (
	"fmt"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/runwarrant/runwarrant/internal/event"
)

func (p *Page) header() g.Node {
	return h.Header(h.Class("lead "+string(p.Mark)),
		h.P(h.Class("origin"), h.Span(h.Class("verdict"), lineNode(p.Mark.Glyph()+" "+strings.ReplaceAll(p.Word, "_", " "))), g.Text(" "),
			g.If(p.Repo != "", lineNode(p.repoName()+" · ")), g.If(p.Name != "", lineNode(p.Name+" · ")), h.Code(lineNode(p.ID))),
		h.H1(lineNode(p.heading())),
		h.P(h.Class("headline"), g.Text(p.Headline)),
		proofNode(p.Proof),
		p.points(),
		p.Notices,
		h.Div(h.Class("figures"),
			h.Dl(h.Class("tiles"), g.Map(p.tiles, func(t tile) g.Node { return h.Div(h.Dt(g.Text(t.Label)), h.Dd(lineNode(t.Value))) })),
			h.Ul(h.Class("facts"), g.Map(p.Facts, func(f fact) g.Node { return h.Li(h.Class(string(f.Mark)), markNode(f.Mark), g.Text(" "+f.Text)) }))),
	)
}

// proofNode is the sentence about the changed lines, which is also the key to their marks.
func proofNode(proof *event.Proof) g.Node {
	if ProofSentence(proof) == "" {
		return nil
	}
	var key g.Group
	for i, s := range shares(proof) {
		key = append(key, g.Text(when(i > 0, ",")+" "), h.Span(h.Class(string(s.mark)), g.Text(s.String())))
	}
	return h.Div(h.Class("proof"), h.P(h.Strong(g.Text(count(proof.Lines, "changed line")+":")), key), ProofBar(proof))
}

// ProofBar draws the share of the changed lines that each mark has.
func ProofBar(proof *event.Proof) g.Node {
	if ProofSentence(proof) == "" {
		return nil
	}
	var bar g.Group
	before := 0
	percent := func(lines int) string { return fmt.Sprintf("%.2f%%", 100*float64(lines)/float64(proof.Lines)) }
	for _, s := range shares(proof) {
		bar = append(bar, g.El("rect", h.Class(string(s.mark)), g.Attr("x", percent(before)), h.Width(percent(s.lines)), h.Height("100%")))
		before += s.lines
	}
	return g.El("svg", h.Aria("hidden", "true"), bar)
}

// points are the reasons and the few doubts that matter, a line each, linked to where they are told in full.
func (p *Page) points() g.Node {
	var points g.Group
	add := func(m mark, anchor string, content ...g.Node) {
		points = append(points, h.Li(h.Class(string(m)), markNode(m), h.A(h.Href("#"+anchor), g.Group(content))))
	}
	reasons := reasonsBesideDoubts(p.Result)
	if p.waitsOnWords() {
		reasons = nil // The first section tells them in full.
	}
	for _, reason := range reasons[:min(len(reasons), briefDoubts)] {
		add(verdictMark(reason.Verdict), "verdict", Prose(reason.Message))
	}
	for number, d := range doubtsByWeight(p.Result) {
		if number == briefDoubts {
			add(plain, doubtAnchor(number), g.Text("and "+count(len(p.Doubts)-number, "more doubt")+", in the diff"))
			break
		}
		add(doubtMark(d), doubtAnchor(number), g.If(d.Path != "", h.Code(h.Class("name"), lineNode(wholePlace(d)))), g.Text(" "), Prose(d.Message))
	}
	return g.If(points != nil, h.Ul(h.Class("items points"), points))
}
