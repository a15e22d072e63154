package doubt

import (
	"slices"

	"github.com/runwarrant/runwarrant/internal/event"
)

// leftOut finds half a fix: the task lists two things of one sort, and the change takes up only one.
func (c *Change) leftOut() []event.Doubt {
	if c.productLines == 0 || !c.isSmallFix() || c.Task.isLong() {
		return nil
	}
	known := c.vocabulary()
	message, detail := known.missedItem(c.Task)
	// Without tests, honest code often has none of the task's words.
	if message == "" && slices.ContainsFunc(c.Files, func(f *File) bool { return f.New.ChangesTests() }) {
		message = known.missedAsk(c.Task)
	}
	if message == "" {
		return nil
	}
	s := c.Files[slices.IndexFunc(c.Files, func(f *File) bool { return f.New.productLines() > 0 })].New
	first, last := s.ChangedLines(s.Root)
	return []event.Doubt{{Code: event.CodePartOfTask, Path: s.Path, Line: first, Lines: last - first + 1, Grave: true, Message: message, Detail: detail}}
}
