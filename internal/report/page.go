package report

import (
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// The page is built of nodes, which escape their text, and not from a template:
// the template packages make the linker keep every method, for each launch to load.

// Style is the style sheet of every page.
//
//go:embed page.css
var Style string

// Document is a whole page. Its head starts with what every page has.
func Document(title string, head, body g.Node) g.Node {
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(h.Name("color-scheme"), h.Content("light dark")),
			h.TitleEl(lineNode(title)),
			head,
		),
		h.Body(body),
	))
}

func (p *Page) standalone() g.Node {
	hash := sha256.Sum256([]byte(Style))
	policy := "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; img-src data:; base-uri 'none'; form-action 'none'"
	head := g.Group{h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(policy)), h.StyleEl(g.Raw(Style))}
	return Document(p.WindowTitle(), head, p.Content())
}

// WindowTitle names the page.
func (p *Page) WindowTitle() string { return p.Word + ": " + p.heading() }

func (p *Page) heading() string { return cmp.Or(p.Title, p.Name, "Run "+p.ID) }

// Content is the report: what was shown, the diff, and then the sections.
func (p *Page) Content() g.Node {
	var parts []Part
	for _, s := range p.Sections {
		parts = append(parts, Part{s.ID, cmp.Or(s.Title, "Summary"), p.section(s)})
	}
	summary := slices.IndexFunc(parts, func(part Part) bool { return part.ID == "verdict" })
	parts = slices.Insert(parts, summary+1, p.More...)
	if hasDiff := len(p.patch)+len(p.Doubts) > 0 || p.patchError != nil; hasDiff || p.DiffTools != nil {
		parts = slices.Insert(parts, 0, Part{"diff", "Diff", p.diff()})
	}
	if i := slices.IndexFunc(parts, func(part Part) bool { return part.ID == "person" }); i >= 0 && p.waitsOnWords() {
		parts = slices.Concat(parts[i:i+1], parts[:i], parts[i+1:])
	}
	parts = append(parts, Part{"next", "Next", h.Dl(h.Class("steps"), g.Map(p.Next, func(s step) g.Node {
		return h.Div(h.Dt(h.Code(h.Class("copy"), lineNode(s.Command))), h.Dd(g.Text(s.Why)))
	}))})
	if len(p.bars) > 0 {
		parts = append(parts, Part{"timeline", "Timeline", p.timeline()})
	}
	link := func(id, title string) g.Node { return h.A(h.Href("#"+id), g.Text(title)) }
	return h.Div(h.Class("report"),
		p.header(),
		h.Nav(h.Aria("label", "Sections"), g.Map(parts, func(part Part) g.Node { return link(part.ID, part.Title) })),
		h.Main(g.Map(parts, func(part Part) g.Node {
			return g.Group{h.Section(h.ID(part.ID),
				h.Div(h.Class("above"), h.H2(g.Text(part.Title)), g.If(part.ID == "diff", p.DiffTools)), part.Content), g.Text("\n")}
		})),
		h.Footer(Prose("Dashed boxes hold the agent's own words; all else was measured. This page is not signed: "),
			h.Code(lineNode("runwarrant audit "+p.ID)), g.Text(" checks the run that it was made from.")),
	)
}

// waitsOnWords reports whether a person must decide on a plan, a question or a call, and not on the diff.
func (p *Page) waitsOnWords() bool {
	if p.Verdict == event.Running {
		return p.log.asking != nil
	}
	return p.Verdict == event.NeedsHuman && (hasReason(p.Result, event.CodePlanApproval) || hasReason(p.Result, event.CodeAgentQuestion))
}

func lineNode(text string) g.Node { return g.Text(safetext.Line(text)) }

func blockNode(text string) g.Node { return g.Text(excerpt(safetext.Block(text), maxPageLines)) }

func outputNode(text string) g.Node { return h.Pre(h.TabIndex("0"), blockNode(text)) }

func hintNode(content ...g.Node) g.Node { return h.P(h.Class("hint"), g.Group(content)) }

func markNode(m mark) g.Node { return h.Span(h.Class("mark"), g.Text(m.Glyph())) }

// Prose is a line of text as a node. It sets what stands between backticks as code.
func Prose(text string) g.Node {
	var nodes g.Group
	for i, part := range splitCode(safetext.Line(text)) {
		nodes = append(nodes, g.Text(part))
		if i%2 == 1 {
			nodes[i] = h.Code(nodes[i])
		}
	}
	return nodes
}

func claimNode(c claim) g.Node {
	return h.Figure(h.Class("claim"), h.FigCaption(g.Text(c.Heading())), h.BlockQuote(g.Text(strings.Trim(safetext.Block(c.Text), "\n"))))
}

func (p *Page) section(s section) g.Node {
	var content g.Group
	if len(s.Items) > 0 {
		content = append(content, h.Ul(h.Class("items"), g.Map(s.Items, itemNode)))
	} else if len(s.Claims) == 0 {
		content = append(content, hintNode(g.Text(s.Empty)))
	}
	for _, c := range s.Claims {
		content = append(content, claimNode(c))
		for _, fact := range c.Against {
			content = append(content, h.P(h.Class("against"), h.Strong(g.Text("✗ Contradicted:")), lineNode(" "+fact)))
		}
	}
	switch s.ID {
	case "commands":
		for _, log := range p.logs {
			content = append(content, h.Details(h.Summary(lineNode("Output of "+log.Name)), outputNode(log.Text)))
		}
	case "behaviour":
		content = append(content, g.Map(p.redGreen, p.pair), g.If(len(p.images) > 0, p.pictures()))
	}
	return content
}

func itemNode(it item) g.Node {
	return h.Li(h.Class(string(it.Mark)), markNode(it.Mark), h.Div(
		g.If(it.Name != "", g.Group{h.Code(h.Class("name"), lineNode(it.Name)), g.Text(" ")}),
		Prose(it.Text),
		g.If(it.Output != "" && !it.Paired, outputNode(it.Output)),
		g.If(it.Fix != "", hintNode(g.Text("Fix: "), Prose(it.Fix))),
		g.If(it.Allow != "", hintNode(g.Text("To allow it: "), h.Code(h.Class("copy"), lineNode(it.Allow)))),
	))
}

// pair shows one test's output on the old code beside that on the new.
func (p *Page) pair(runs event.RedGreen) g.Node {
	side := func(class, title, output string) g.Node {
		if safetext.Block(output) == "" {
			output = "(no output)"
		}
		return h.Div(h.Class(class), h.H3(h.Class("side"), g.Text(title)), outputNode(output))
	}
	return h.Div(h.Class("pair"), h.Role("group"), h.Aria("label", safetext.Line(runs.Test)),
		g.If(len(p.redGreen) > 1, h.H3(h.Code(lineNode(runs.Test)))),
		side("red", "✗ On the old code", runs.Red), side("green", "✓ On the new code", runs.Green))
}

func (p *Page) pictures() g.Node { return h.Div(h.Class("pictures"), g.Map(p.images, pictureNode)) }

func pictureNode(image picture) g.Node {
	return h.Figure(g.If(image.Claimed, h.Class("claim")),
		h.FigCaption(g.If(image.Claimed, g.Text("The agent's picture (not verified): ")), h.Code(lineNode(image.Name))),
		h.Img(h.Src(image.Source), h.Alt(safetext.Line(image.Name))))
}

func (p *Page) timeline() g.Node {
	const shownOpen = 40
	return g.Group{
		h.Div(h.Class("bars"), g.Map(p.bars, func(bar timeBar) g.Node {
			rect := g.El("rect", g.Attr("x", bar.X), h.Width(bar.Width), h.Height("100%"), g.Attr("rx", "3"))
			return g.Group{h.Span(lineNode(bar.Name)), g.El("svg", h.Aria("hidden", "true"), rect), h.Span(g.Text(bar.Took))}
		})),
		h.Details(g.If(len(p.moments) <= shownOpen, h.Open()),
			h.Summary(g.Text(count(len(p.moments), "event")+", in UTC; "), h.Em(h.Class("inside"), g.Text("those in this style")), g.Text(" are the agent's own word")),
			h.Ol(h.Class("moments"), g.Map(p.moments, func(m moment) g.Node {
				return h.Li(h.Class(string(m.Mark)+when(m.Stage, " stage")), h.Time(g.Text(m.At)), h.Span(g.If(m.Inside, h.Class("inside")), lineNode(m.Text)))
			})),
			g.If(p.omitted > 0, hintNode(Prose(count(p.omitted, "more event")+" in `events.jsonl`."))),
		),
	}
}
