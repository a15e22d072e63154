package report

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent"
	agents "github.com/runwarrant/runwarrant/internal/agent/all"
	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/store"
)

const (
	followInterval = 100 * time.Millisecond
	maxOutputLine  = 64 << 10
)

// LogOptions say what Logs writes. By default that is the agent's transcript, among the events that it does not tell of.
type LogOptions struct {
	// Follow goes on until the run ends or parks.
	Follow bool
	// JSON gives the events alone, one a line.
	JSON bool
	// Events gives every event in place of the transcript.
	Events bool
	// Agent gives the agent's output alone, and whole.
	Agent bool
}

type logWriter struct {
	LogOptions
	screen
	out *bufio.Writer
	run *store.Run
	// offsets says how far each file was read.
	offsets map[string]*int64
	// told is nil unless the agent's protocol is shown as a transcript, and read turns a line of it into that.
	told *transcript
	read func(line []byte) []agent.Said
}

// Logs writes what happened in a run.
func Logs(ctx context.Context, w io.Writer, run *store.Run, options LogOptions) error {
	l := logWriter{LogOptions: options, screen: screenOf(w), out: bufio.NewWriter(w), run: run, offsets: map[string]*int64{
		store.EventsFile: new(int64), store.StdoutFile: new(int64), store.StderrFile: new(int64),
	}}
	for {
		// Asked before reading, so that the last reading comes after the last write.
		isLive := run.Live()
		result, err := run.Result()
		if err != nil {
			return err
		}
		mayGrow := isLive || result.Verdict.Pending()
		more := options.Follow && mayGrow && ctx.Err() == nil
		l.learnAgent(result)
		if err := errors.Join(l.events(), l.output(!more, nil), l.out.Flush()); err != nil || !more {
			return err
		}
		time.Sleep(followInterval)
	}
}

// learnAgent is asked again and again, since a queued run has no agent yet.
func (l *logWriter) learnAgent(result *event.Result) {
	if result.Agent == nil || l.read != nil || l.Agent {
		return
	}
	l.read = agents.Find(result.Agent.Kind).Transcript
	if l.read != nil && !l.Events {
		l.told = &transcript{screen: l.screen, out: l.out, root: result.Repo}
	}
}

// isTold reports whether the transcript says what the event does.
func (l *logWriter) isTold(e event.Event) bool {
	isPlainRequest := e.Kind == event.KindModel && (e.Outcome == event.Allowed || e.Outcome == event.Done)
	isPlainCall := e.Kind == event.KindTool && e.Outcome != event.Denied
	return l.told != nil && (isPlainRequest || isPlainCall)
}

func (l *logWriter) events() error {
	if l.Agent {
		return nil
	}
	for e, err := range l.run.EventsFrom(l.offsets[store.EventsFile]) {
		if err == nil && e.Kind == event.KindExit {
			err = l.output(true, e.Data)
		}
		if err == nil && l.JSON {
			err = json.NewEncoder(l.out).Encode(e)
		}
		if err != nil {
			return err
		}
		// Telemetry repeats the tool calls, and a slow step's progress is of no use afterwards.
		wentWrong := e.Outcome == event.Denied || e.Outcome == event.Failed
		isRoutine := e.Kind == event.KindProgress || e.Kind == event.KindTelemetry && !wentWrong
		if !l.JSON && !isRoutine && !l.isTold(e) {
			colour := eventMark(e).colour()
			if e.Kind == event.KindStage {
				colour = bold
			}
			fmt.Fprintln(l.out, l.paint(faint, e.Time.Local().Format(time.TimeOnly)), l.paint(colour, safetext.Line(describe(e))))
		}
	}
	return nil
}

// output writes the agent's new lines, up to each file's size in ends if it has
// one. Unless the writing is over, an unfinished line waits.
func (l *logWriter) output(over bool, ends map[string]string) error {
	if l.JSON {
		return nil
	}
	// A queued run's agent may have started since its result was read.
	if result, err := l.run.Result(); err == nil {
		l.learnAgent(result)
	}
	err := l.lines(store.StdoutFile, ends, over, l.read != nil)
	if over && l.told != nil {
		l.told.flush()
	}
	return errors.Join(err, l.lines(store.StderrFile, ends, over, false))
}

func (l *logWriter) lines(name string, ends map[string]string, over, isProtocol bool) error {
	file, err := os.Open(l.run.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	end, err := strconv.ParseInt(ends[name], 10, 64)
	if err != nil {
		end = math.MaxInt64
	}
	gutter := l.paint(purple, strings.TrimPrefix(name, "agent.")+" >")
	size := maxOutputLine
	if isProtocol && l.told != nil {
		size = agent.MaxLine
	}
	if info, err := file.Stat(); err == nil && info.Size() <= *l.offsets[name] {
		return nil
	}
	reader := bufio.NewReaderSize(io.NewSectionReader(file, *l.offsets[name], max(end-*l.offsets[name], 0)), size)
	for skipping, lineStart := false, true; ; {
		piece, err := reader.ReadSlice('\n')
		atEnd := errors.Is(err, io.EOF)
		if atEnd && (!over || len(piece) == 0) {
			return nil
		} else if err != nil && !atEnd && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		*l.offsets[name] += int64(len(piece))
		if lineStart {
			skipping = isProtocol && bytes.HasPrefix(piece, []byte(`{"`))
		}
		if lineStart && skipping && l.told != nil {
			for _, step := range l.read(piece) {
				l.told.write(step)
			}
		}
		lineStart = err == nil
		if !skipping {
			fmt.Fprintln(l.out, gutter, strings.TrimSuffix(safetext.Block(string(piece)), "\n"))
		}
	}
}
