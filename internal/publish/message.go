package publish

import (
	"context"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/report"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/textmatch"
	"github.com/runwarrant/runwarrant/internal/workspace"
)

const landingTrailer = "Runwarrant-Landing: "

// Bounds on what an agent proposes.
const (
	maxSubject = 100
	maxBody    = 4 << 10
	maxBranch  = 50
)

// branchPrefix keeps every proposed branch away from the names that make a forge or its CI act, such as release/*.
const branchPrefix = "runwarrant/"

// words is the start of the run's commit message: what the agent proposed, or else the task's first line.
func (a *accepted) words() string {
	subject, body := proposal(a.result)
	if body == "" {
		return subject + "\n\n"
	}
	return subject + "\n\n" + body + "\n\n"
}

// proposal gives the agent's commit message without the lines that would do more than describe the change.
func proposal(r *event.Result) (subject, body string) {
	if r.Handoff == nil {
		return report.Subject(r), ""
	}
	lines := strings.Split(safetext.Block(strings.TrimSpace(r.Handoff.Commit)), "\n")
	subject = strings.TrimSpace(lines[0])
	if subject == "" || len(subject) > maxSubject || isActive(subject, r.Title) {
		subject = report.Subject(r)
	}
	kept := slices.DeleteFunc(lines[1:], func(line string) bool { return isActive(line, r.Title) })
	return subject, safetext.Clip(strings.TrimSpace(strings.Join(kept, "\n")), maxBody)
}

var (
	// forgedLine matches what vouches for a person or for us, tells CI to skip or git to squash, or ends the message in a mailed patch.
	forgedLine = textmatch.Pattern(`(?i)^\s*(runwarrant-[\w-]*|[\w-]+-by|skip-checks|on-behalf-of)\s*:|^(fixup|squash|amend)!|^(---|diff -|Index: )|` +
		`\[(skip[ _-]\w+|\w+[ _-]skip|no ci)\]|\*\*\*no_ci\*\*\*|checks passed on exactly`)
	// reference matches what a forge turns into a mention, or a link that can close an issue.
	reference = textmatch.Pattern(`(?i)\B@[a-z\d][\w/-]*|(?:[\w.-]+/[\w.-]+)?#\d+|\bgh-\d+|\w+://\S+`)
)

// isActive reports whether a line would make a program act. A reference that the task's own title makes is the person's.
func isActive(line, title string) bool {
	theirs := reference().FindAllString(title, -1)
	isOwn := func(found string) bool { return !slices.Contains(theirs, found) }
	return forgedLine().MatchString(line) || slices.ContainsFunc(reference().FindAllString(line, -1), isOwn)
}

// checksPassed holds what was measured.
func checksPassed(r *event.Result) string {
	if len(r.Checks) == 0 {
		return ""
	}
	text := "These checks passed on exactly this tree:\n"
	for _, check := range r.Checks {
		text += "- " + safetext.FirstLine(check.Name, 70) + "\n"
	}
	return text + "\n"
}

func (a *accepted) trailers() string {
	text := workspace.RunTrailer + a.result.ID + "\nRunwarrant-Evidence: " + a.evidence + "\n"
	if a.mends != "" {
		text += "Runwarrant-Mends: " + a.mends + "\n"
	}
	return text
}

func (a *accepted) landingTrailers() string {
	return landingTrailer + a.result.ID + "\nRunwarrant-Landing-Evidence: " + a.evidence + "\n"
}

// defaultBranch names the run's branch: the one that it or the run that it revises already has, else a new one.
func (a *accepted) defaultBranch(ctx context.Context) string {
	r := a.result
	if r.Landing != nil {
		return branchPrefix + "land-" + r.ID
	}
	if own := a.lastApplied(""); own != nil && r.Parent != "" {
		if tip, _ := a.repo.Branches().Tip(ctx, own.Name); tip.Commit != "" {
			return own.Name
		}
	}
	if name := proposedBranch(r); name != "" {
		tip, err := a.repo.Branches().Tip(ctx, name)
		isOwn := strings.Contains(tip.Message, "\n"+workspace.RunTrailer+r.ID+"\n")
		if err == nil && (tip.Commit == "" || isOwn) {
			return name
		}
	}
	return branchPrefix + r.ID
}

// proposedBranch gives the agent's name for the branch as plain words under our prefix, or "".
func proposedBranch(r *event.Result) string {
	if r.Handoff == nil {
		return ""
	}
	isSeparator := func(c rune) bool { return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyz0123456789", c) }
	name := strings.Join(strings.FieldsFunc(strings.TrimPrefix(strings.ToLower(r.Handoff.Branch), branchPrefix), isSeparator), "-")
	if name == "" {
		return ""
	}
	return branchPrefix + strings.TrimRight(name[:min(len(name), maxBranch)], "-")
}
