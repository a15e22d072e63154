package agent

import (
	"context"
	"io"
)

type noInput struct{ io.Writer }

func (noInput) Close() error { return nil }

// Replay gives a dialogue output that no program wrote, and gives the turn's outcome.
func Replay(ctx context.Context, dialogue Dialogue, turn Turn, output io.Reader) (outcome Outcome) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	link := newLink(ctx, stop, turn, newClock(turn), noInput{io.Discard}, output)
	dialogue.Talk(link)
	link.tasks.Wait()
	(&facts{Ending: dialogue.End(0)}).fill(&outcome, turn)
	return outcome
}
