package ui

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/runwarrant/runwarrant/internal/digest"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/inbox"
	"github.com/runwarrant/runwarrant/internal/job/control"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
)

// transcriptBytes is how much of a transcript's end a run's page holds.
const transcriptBytes = 64 << 10

func runAddress(id string) string { return "/runs/" + url.PathEscape(id) }

func runLink(id, words string) g.Node { return h.A(h.Href(runAddress(id)), text(words)) }

// readRun takes only a whole id, since a prefix or "last" may come to mean another run.
func readRun(s *store.Store, id string) (*store.Run, *event.Result, error) {
	run, err := s.Find(id)
	if err != nil || run.ID != id {
		return nil, nil, fmt.Errorf("%w: %s; `runwarrant gc` may have removed it", store.ErrNotFound, id)
	}
	result, err := run.Result()
	return run, result, err
}

// review is one run on screen.
type review struct {
	store    *store.Store
	run      *store.Run
	result   *event.Result
	standing inbox.Standing
	// revisedBy is the newest run that revises it.
	revisedBy string
	activity  report.Activity
}

func (s *Server) showRun(w http.ResponseWriter, r *http.Request) error {
	run, result, err := readRun(s.store, r.PathValue("id"))
	if err != nil {
		return err
	}
	v := &review{store: s.store, run: run, result: result}
	if err := v.readStanding(); err != nil {
		return err
	}
	version := v.version()
	if isOnScreen(w, r, version) {
		return nil
	}
	page := report.NewPage(run, result)
	page.Notices = v.notices()
	page.More = append(page.More, report.Part{ID: "transcript", Title: "Transcript", Content: v.transcript(r)})
	v.chooseDiff(page, r.Form.Has("since"))
	view{title: page.WindowTitle(), version: version, isLive: result.Verdict.Pending(), content: g.Group{page.Content(), v.dock()}}.write(w, http.StatusOK)
	return nil
}

func (v *review) readStanding() error {
	if v.result.Verdict.Pending() {
		v.standing, v.activity = inbox.Active, report.ActivityOf(v.run)
		return nil
	}
	items, err := inbox.Read(v.store, store.Filter{}, false)
	for _, item := range slices.Backward(items) {
		if item.ID == v.run.ID {
			v.standing = item.Standing
		} else if item.Parent == v.run.ID {
			v.revisedBy = item.ID
		}
	}
	return err
}

func (v *review) version() string {
	parts := []any{control.Shown(v.result), v.standing, v.revisedBy}
	for _, name := range []string{store.EventsFile, store.StdoutFile, store.StderrFile} {
		if info, err := os.Stat(v.run.Path(name)); err == nil {
			parts = append(parts, info.Size())
		}
	}
	return digest.Key(parts...)
}

// notices say how the run is tied to others, and where it went.
func (v *review) notices() g.Node {
	var notices g.Group
	add := func(tone string, content ...g.Node) {
		notices = append(notices, h.P(h.Class("notice "+tone), g.Group(content)))
	}
	if landed, err := v.run.LatestBranch(); err == nil && landed != nil {
		add("good", h.Strong(g.Text("Landed")), g.Text(" on "), h.Code(text(landed.Name)), g.Text("."))
	}
	if v.revisedBy != "" {
		add("open", h.Strong(g.Text("A later run revises this one. ")), runLink(v.revisedBy, "Open the revision"))
	}
	if v.result.Parent != "" {
		add("plain", g.Text("This revises "), runLink(v.result.Parent, "an earlier run"), g.Text("."))
	}
	return notices
}

// chooseDiff offers what has changed since the last attempt, if there was one, and shows that if it is asked for.
func (v *review) chooseDiff(page *report.Page, wantsSince bool) {
	earlier, words := v.earlierPatch()
	if earlier == nil {
		return
	}
	defer earlier.Close()
	if wantsSince {
		page.ShowSince(earlier)
	}
	tab := func(query, title string, isCurrent bool) g.Node {
		return h.A(h.Href(runAddress(v.run.ID)+query), g.If(isCurrent, h.Aria("current", "page")), g.Text(title))
	}
	page.DiffTools = h.Nav(h.Class("tabs"), h.Aria("label", "What the diff shows"), tab("", "Whole change", !wantsSince), tab("?since", words, wantsSince))
}

// earlierPatch opens the change as the person last saw it, or else as the attempt before left it.
func (v *review) earlierPatch() (patch *os.File, words string) {
	if len(v.result.Changed) == 0 {
		return nil, ""
	}
	if parent, before, err := readRun(v.store, v.result.Parent); err == nil && before.Revision == v.result.Revision {
		patch, _ = report.OpenFile(parent, store.PatchFile)
		return patch, "Since the run that it revises"
	}
	attempt := v.result.Attempts - 1
	patch, _ = report.OpenFile(v.run, store.AttemptPatch(attempt))
	return patch, fmt.Sprint("Since attempt ", attempt)
}

func (v *review) transcript(r *http.Request) g.Node {
	tail := &safetext.Tail{Size: transcriptBytes}
	if err := report.Logs(r.Context(), tail, v.run, report.LogOptions{}); err != nil {
		fmt.Fprintln(tail, "The rest cannot be read:", err)
	}
	lines := safetext.WithoutColours(tail.String())
	if tail.Lost() > 0 {
		_, lines, _ = strings.Cut(lines, "\n")
	}
	if lines == "" {
		return h.P(h.Class("hint"), g.Text("Nothing has happened yet."))
	}
	return h.Details(h.ID("transcript-text"), g.If(v.result.Verdict.Pending(), h.Open()),
		h.Summary(g.Text("What happened, with the agent's own words (not verified)")),
		// Its reversed box starts scrolled to the end.
		h.Div(h.Class("tail"), h.TabIndex("0"), h.Role("group"), h.Aria("label", "Transcript"), h.Pre(g.Text(safetext.Block(lines)))),
		g.If(tail.Lost() > 0, h.A(h.Href(runAddress(v.run.ID)+"/transcript"), g.Text("This is its end. Read all of it"))),
	)
}

func (s *Server) showTranscript(w http.ResponseWriter, r *http.Request) error {
	run, _, err := readRun(s.store, r.PathValue("id"))
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if err := report.Logs(r.Context(), w, run, report.LogOptions{}); err != nil {
		fmt.Fprintln(w, "The rest cannot be read:", err)
	}
	return nil
}
