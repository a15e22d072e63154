package doubt

import (
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/event"
)

// exportChanges gives a doubt for each name that other code may use, and that is gone or needs other arguments.
func (c *Change) exportChanges() (doubts []event.Doubt) {
	const mostPerFile = 3 // More would bury the other doubts when a whole file goes.
	// A name may have moved to another file.
	now := map[string][]ecosystem.Export{}
	for _, f := range c.Files {
		for _, e := range f.New.exports() {
			now[e.Name] = append(now[e.Name], e)
		}
	}
	for _, f := range c.Files {
		var found []event.Doubt
		gone := map[string]bool{}
		for _, old := range f.Old.exports() {
			owner, _, _ := strings.Cut(old.Name, ".")
			kept := slices.ContainsFunc(now[old.Name], func(e ecosystem.Export) bool {
				return e.Needs == "" || old.Needs == "" || bare(e.Needs) == bare(old.Needs)
			})
			// Users import from the file that passes a name on, so it is not enough that the name's own file still has it.
			isNoLongerPassedOn := old.IsPassedOn && !slices.ContainsFunc(now[old.Name], func(e ecosystem.Export) bool { return e.IsPassedOn || e.Node.Source == f.New.Root.Source })
			if kept && !isNoLongerPassedOn || gone[owner] {
				continue
			}
			d := event.Doubt{Code: event.CodeExportChanged, Path: f.Path, Detail: "it was: " + f.Old.line(old.Node.Line)}
			if others := now[old.Name]; len(others) > 0 && !isNoLongerPassedOn {
				d.Line = max(1, f.Old.across[old.Node.Line])
				if others[0].Node.Source == f.New.Root.Source {
					d.Line = others[0].Node.Line
				}
				d.Message = "callers of " + old.Name + " may break: it was " + strings.TrimSpace(old.Needs) + ", and is " + strings.TrimSpace(others[0].Needs)
			} else {
				gone[old.Name] = true
				d.Line, d.Message = f.Old.across[old.Node.Line], old.Name+" was exported, and is no longer"
			}
			// A task that names a function may well speak of its arguments. It does not thereby ask for the function to go.
			mayBeAsked := c.task.names(ecosystem.LastName(old.Name)) && c.task.mayAskForArguments()
			isUnaskedChange := !mayBeAsked && c.productLines <= maxLinesOfTweak
			// A large change often replaces the project's own helpers.
			isUnaskedRemoval := gone[old.Name] && max(c.productLines, c.removedLines) <= maxLinesOfFix
			isUnasked := isUnaskedChange || isUnaskedRemoval
			const isError ecosystem.Pattern = `^Err[A-Z]|(Error|Exception)$`
			isReliedOn := old.MayBeCalled() || isError.In(old.Name)
			d.Grave = isReliedOn && !strings.HasSuffix(old.Name, "__") && isUnasked && c.task.keepsWhatIsThere()
			found = append(found, d)
		}
		doubts = append(doubts, found[:min(len(found), mostPerFile)]...)
	}
	return doubts
}

func (s *Source) exports() []ecosystem.Export {
	if s.isTest {
		return nil
	}
	return slices.DeleteFunc(s.Exports(s.Path, s.Root), func(e ecosystem.Export) bool { return s.InTest(e.Node) })
}
