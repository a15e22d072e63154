package ui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/inbox"
	"github.com/runwarrant/runwarrant/internal/job/control"
	"github.com/runwarrant/runwarrant/internal/report"
)

// rendered is markup that nodes have already made.
func rendered(markup string) g.Node { return g.Raw(markup) }

func groupTitle(standing inbox.Standing) string {
	return map[inbox.Standing]string{
		inbox.Waiting: "Needs you", inbox.Landable: "Ready to land", inbox.Active: "At work", inbox.Failed: "Failed",
		inbox.Landed: "Landed", inbox.Superseded: "Revised", inbox.Done: "Closed",
	}[standing]
}

func (l *listing) node() g.Node {
	if l.total == 0 {
		return message("No runs yet",
			h.P(g.Text("Jobs from all of your repositories show up here as they run.")),
			h.Dl(h.Class("steps"), g.Map([][2]string{
				{"runwarrant demo", "see one work, with no key"},
				{"runwarrant init", "write a contract for a repository"},
				{`runwarrant run --detach --task "…"`, "queue a job"},
			}, func(step [2]string) g.Node {
				return h.Div(h.Dt(h.Code(h.Class("copy"), g.Text(step[0]))), h.Dd(g.Text(step[1])))
			})),
			h.A(h.Class("button primary"), h.Href("/new"), g.Text("Queue a task")))
	}
	hasLandable := slices.Contains(l.shown(), inbox.Landable) && l.count(inbox.Landable) > 0
	return h.Main(h.Class("list"),
		h.H1(h.Data("say", l.headline()), g.Text(l.headline())),
		h.Div(h.Class("filters"), l.tabs(), l.searchForm()),
		g.Map(l.shown(), l.group),
		g.If(l.count(l.shown()...) == 0, l.nothing()),
		g.If(l.unreadable != nil, h.Section(h.H2(g.Text("Cannot be read")), h.Ul(h.Class("rows"),
			g.Map(l.unreadable[:min(len(l.unreadable), rowsAmongOthers)], func(item inbox.Item) g.Node { return h.Li(h.Class("unreadable"), text(item.Err.Error())) })))),
		g.If(hasLandable, landForm()),
	)
}

func (l *listing) headline() string {
	switch waiting, landable := l.count(inbox.Waiting), l.count(inbox.Landable); {
	case waiting == 1:
		return "1 run needs you"
	case waiting > 1:
		return number(waiting) + " runs need you"
	case landable > 0:
		return number(landable) + " ready to land"
	}
	return "Nothing needs you"
}

func number(n int) string { return humanize.Comma(int64(n)) }

func (l *listing) tabs() g.Node {
	tab := func(show inbox.Standing, title string, count int) g.Node {
		isCurrent := show == l.show || show == "" && slices.Contains(unsettled(), l.show)
		return h.A(h.ID("tab-"+string(show)), h.Href(l.address(show, 1)), g.If(isCurrent, h.Aria("current", "page")), g.Text(title+" "), h.Span(h.Class("count"), g.Text(number(count))))
	}
	return h.Nav(h.Class("tabs"), h.Aria("label", "Groups"), tab("", "Open", l.count(unsettled()...)),
		g.Map([]inbox.Standing{inbox.Landed, inbox.Superseded, inbox.Done}, func(s inbox.Standing) g.Node { return tab(s, groupTitle(s), l.count(s)) }))
}

func (l *listing) searchForm() g.Node {
	return h.Form(h.Class("search"), h.Role("search"), h.Action("/"),
		g.If(l.show != "", hidden("show", string(l.show))),
		h.Input(h.ID("search"), h.Type("search"), h.Name("q"), h.Value(l.search), h.Placeholder("Search"), h.Aria("label", "Search tasks"), h.Data("key", "/")),
		g.If(len(l.repos) > 1, h.Select(h.ID("repo"), h.Name("repo"), h.Aria("label", "Repository"), h.Option(h.Value(""), g.Text("All repositories")), repoOptions(l.repos, l.repo))),
		h.Button(h.ID("filter"), g.Text("Filter")),
	)
}

// repoOptions names each repository by its folder, or by its path where two would read alike.
func repoOptions(repos []string, chosen string) g.Node {
	named := map[string]int{}
	for _, repo := range repos {
		named[filepath.Base(repo)]++
	}
	return g.Map(repos, func(repo string) g.Node {
		name := filepath.Base(repo)
		if named[name] > 1 {
			name = repo
		}
		return h.Option(h.Value(repo), g.If(repo == chosen, h.Selected()), text(name))
	})
}

func (l *listing) nothing() g.Node {
	if l.search != "" || l.repo != "" || l.show != "" {
		return h.P(h.Class("nothing"), g.Text("No run is here. "), h.A(h.Href("/"), g.Text("Show all that are open")))
	}
	return h.P(h.Class("nothing"), g.Text("No run is open. "), h.A(h.Href("/new"), g.Text("Queue a task")))
}

func (l *listing) group(standing inbox.Standing) g.Node {
	items, from, size := l.groups[standing], 0, rowsAmongOthers
	if len(items) == 0 {
		return nil
	}
	if l.show != "" {
		from, size = min((l.page-1)*rowsPerPage, len(items)), rowsPerPage
	}
	to := min(from+size, len(items))
	link := func(applies bool, page int, words string) g.Node {
		return g.If(applies, h.A(h.Class("more"), h.Href(l.address(standing, page)), g.Text(words)))
	}
	id := "group-" + string(standing)
	return h.Section(h.Aria("labelledby", id),
		h.Div(h.Class("above"), h.H2(h.ID(id), g.Text(groupTitle(standing)+" "), h.Span(h.Class("count"), g.Text(number(len(items))))),
			g.If(standing == inbox.Landable && len(items) > 1, h.Button(h.Class("quiet"), h.ID("choose-all"), h.Type("button"), g.Text("Choose all")))),
		h.Ul(h.Class("rows"), g.Map(items[from:to], l.row)),
		link(l.show == "" && to < len(items), 1, "Show all "+number(len(items))),
		link(from > 0, l.page-1, "Newer"),
		link(l.show != "" && to < len(items), l.page+1, "Older"),
	)
}

func (l *listing) row(item inbox.Item) g.Node {
	run, result, err := readRun(l.store, item.ID)
	if err != nil {
		return nil // gc was quicker.
	}
	state := report.StateOf(run, result)
	title := cmp.Or(result.Title, result.Name, "Run "+result.ID)
	lead := h.Span(h.Class("glyph"), h.Aria("hidden", "true"), g.If(state.IsBusy, h.Data("busy", "")), g.Text(state.Glyph))
	if item.Standing == inbox.Landable {
		lead = h.Label(h.Class("choose"), h.Input(h.Type("checkbox"), h.ID("choose-"+item.ID), g.Attr("form", "land"), h.Name("run"),
			h.Value(item.ID+" "+control.Shown(result)), h.Data("repo", result.Repo), h.Aria("label", "Land "+title)))
	}
	return h.Li(h.Class(state.Tone), lead,
		h.Div(h.Class("what"),
			h.A(h.Class("row"), h.ID("run-"+item.ID), h.Href(runAddress(item.ID)), h.Aria("describedby", "about-"+item.ID), text(title)),
			h.P(h.ID("about-"+item.ID), h.Strong(g.Text(state.Word)), g.If(state.Gist != "", text(" · "+state.Gist)))),
		h.Div(h.Class("shape"), report.ProofBar(result.Proof), sizeNode(result.Changed)),
		h.Div(h.Class("where"), h.Span(text(filepath.Base(result.Repo))), g.Text(" "),
			h.Time(h.DateTime(result.Created.Format(time.RFC3339)), g.Text(ago(result.Created)))),
	)
}

func sizeNode(changed []event.Change) g.Node {
	added, removed := 0, 0
	for _, c := range changed {
		added, removed = added+c.Added, removed+c.Removed
	}
	return g.If(len(changed) > 0, h.Span(h.Class("size"), h.Span(h.Class("plus"), g.Text(fmt.Sprint("+", added))), g.Text(" "), h.Span(h.Class("minus"), g.Text(fmt.Sprint("−", removed)))))
}

// ago changes no oftener than once a minute, so that the list holds still.
func ago(t time.Time) string {
	if time.Since(t) < time.Minute {
		return "just now"
	}
	return strings.NewReplacer("minutes", "min", "minute", "min").Replace(humanize.Time(t))
}

func landForm() g.Node {
	return h.Form(h.ID("land"), h.Class("dock"), h.Method("post"), h.Action("/land"), h.Aria("label", "Land the chosen runs"), h.Div(
		h.P(h.Class("status"), h.ID("chosen"), h.Role("status"), g.Text("The chosen runs are checked together.")),
		h.Input(h.ID("branch"), h.Name("branch"), h.Placeholder("Branch (optional)"), h.Aria("label", "Name of the branch"), g.Attr("spellcheck", "false")),
		h.Div(h.Class("buttons"), publishChoice(), h.Button(h.ID("land-chosen"), h.Class("primary"), h.Data("focus-key", "a"), g.Text("Land"))),
	))
}

func publishChoice() g.Node {
	return h.Select(h.ID("publish"), h.Name("publish"), h.Aria("label", "Where the branch goes"),
		h.Option(h.Value(""), g.Text("Local branch")), h.Option(h.Value(publishByPush), g.Text("Push the branch")), h.Option(h.Value(publishByPullRequest), g.Text("Pull request")))
}
