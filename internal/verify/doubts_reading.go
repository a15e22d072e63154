package verify

import (
	"context"
	"strings"
	"time"

	comparing "github.com/runwarrant/runwarrant/internal/compare"
	"github.com/runwarrant/runwarrant/internal/doubt"
	"github.com/runwarrant/runwarrant/internal/event"
)

// reading gives the change with its source files parsed. The result is not safe for concurrent use.
func (q *inquiry) reading() *doubt.Change {
	return doubt.Read(doubt.Input{
		Ecosystems: q.opts.Ecosystems, Old: q.change.trees.Old, New: q.change.trees.New, Paths: q.change.trees.Paths,
		IsTest: q.isTest, Task: q.askedFor(),
	})
}

// askedFor gives the task. A change that was made elsewhere may have only a title in its place, which asks for nothing.
func (q *inquiry) askedFor() doubt.Task {
	if q.submission.NoAgent && strings.HasPrefix(q.opts.Contract.Task, "Verify ") {
		return ""
	}
	return doubt.Task(q.opts.Contract.Task)
}

// doubtsByReading gives the doubts that the syntax of the changed lines raises.
func doubtsByReading(q *inquiry) []event.Doubt { return q.reading().Doubts() }

// doubtsByComparing gives the doubts that the old and the new code's results raise.
func doubtsByComparing(ctx context.Context, q *inquiry) []event.Doubt {
	left := comparingTime
	return comparing.Doubts(ctx, q.reading(), func(ctx context.Context, onNew bool, script string, files map[string][]byte) []byte {
		if left <= 0 {
			return nil
		}
		side := Revision
		if onNew {
			side = Change
		}
		o := q.run(ctx, side, ownCommand{name: "compare", line: script + "exit 0", files: files, timeout: left})
		left -= o.Took
		return o.Stdout
	})
}

// comparingTime bounds all runs that compare one change.
const comparingTime = time.Minute
