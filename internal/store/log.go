package store

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/redact"
	"github.com/runwarrant/runwarrant/internal/safetext"
)

// The bounds on an event. Longer text is cut, and further data is dropped.
const (
	maxNameBytes = 512
	maxTextBytes = 4 << 10
	maxDataBytes = 16 << 10
	maxDataKeys  = 64
	// maxLineBytes allows for JSON's sixfold escapes.
	maxLineBytes = 256 << 10
	// maxLogBytes bounds what a job can make us write. What comes from inside has half of it.
	maxLogBytes = 256 << 20
)

var errLogFull = fmt.Errorf("the run's event log has reached its limit of %d MiB", maxLogBytes>>20)

// Log appends to a run's events. It is an event.Recorder.
type Log struct {
	mu       sync.Mutex
	run      *Run
	file     *os.File
	redactor *redact.Redactor
	seq      int64
	size     int64
	limit    int64
	stage    string
	attempt  int
	watchers []func(event.Event)
}

// OpenLog carries on the run's log after its last whole line. From here on, the
// run's events, result and JSON files are stored without the redactor's secrets.
func (r *Run) OpenLog(redactor *redact.Redactor) (*Log, error) {
	r.redactor = redactor
	log := &Log{run: r, redactor: redactor, limit: maxLogBytes}
	for e, err := range r.EventsFrom(&log.size) {
		if err != nil {
			return nil, err
		}
		log.seq = e.Seq
	}
	var err error
	if log.file, err = os.OpenFile(r.Path(EventsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, fileMode); err != nil {
		return nil, err
	}
	if info, err := log.file.Stat(); err != nil || info.Size() > log.size {
		if err := log.file.Truncate(log.size); err != nil {
			return nil, errors.Join(err, log.file.Close())
		}
	}
	return log, nil
}

// SetStage names the stage and attempt of the events that follow and name none themselves.
func (l *Log) SetStage(stage string, attempt int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stage, l.attempt = stage, attempt
}

// Watch has each later event passed to watcher, in order and as stored. A watcher must not record.
func (l *Log) Watch(watcher func(event.Event)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watchers = append(l.watchers, watcher)
}

// Record stores the event, redacted and then bounded. It outlives this process once Record returns.
func (l *Log) Record(e event.Event) error {
	e = l.clean(e)
	if e.Kind == event.KindExit && e.FarSeq == 0 {
		l.markOutput(e.Data)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case e.Inside && l.size > l.limit/2:
		return nil // It decides nothing, and must not crowd out what does.
	case l.size > l.limit && !slices.Contains([]event.Kind{event.KindStage, event.KindExit, event.KindCheck, event.KindLimit, event.KindDecision, event.KindVerdict}, e.Kind):
		return errLogFull
	}
	e.Version, e.Seq = event.Version, l.seq+1
	if e.FarSeq == 0 { // A copy keeps the time at which it happened.
		e.Time = time.Now().UTC()
	}
	if e.Stage == "" {
		e.Stage = l.stage
	}
	if e.Attempt == 0 {
		e.Attempt = l.attempt
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(e); err != nil {
		return err
	}
	if _, err := l.file.Write(line.Bytes()); err != nil {
		_ = l.file.Truncate(l.size) // A full disk must not leave half a line before the next.
		return err
	}
	l.seq++
	l.size += int64(line.Len())
	for _, watcher := range l.watchers {
		watcher(e)
	}
	return nil
}

func (l *Log) clean(e event.Event) event.Event {
	bound := func(text string, limit int) string { return safetext.Clip(l.redactor.String(text), limit) }
	e.ID, e.Subject = bound(e.ID, maxNameBytes), bound(e.Subject, maxNameBytes)
	e.Message, e.Fix = bound(e.Message, maxTextBytes), bound(e.Fix, maxTextBytes)
	data, room := make(map[string]string, min(len(e.Data), maxDataKeys)), maxDataBytes
	for _, key := range slices.Sorted(maps.Keys(e.Data)) {
		key, value := bound(key, maxNameBytes), bound(e.Data[key], maxTextBytes)
		if size := len(key) + len(value); size <= room && len(data) < maxDataKeys {
			data[key] = value
			room -= size
		}
	}
	e.Data = data
	return e
}

// markOutput notes the size of each of the agent's logs under its name, since they hold no times to tell one turn from the next.
func (l *Log) markOutput(data map[string]string) {
	for _, name := range []string{StdoutFile, StderrFile} {
		if info, err := os.Stat(l.run.Path(name)); err == nil {
			data[name] = strconv.FormatInt(info.Size(), 10)
		}
	}
}

// Close ends the log. Later events are refused.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.file.Close()
}

// Events reads the run's log. A last line that is unfinished, as a crash leaves it, is not an event.
func (r *Run) Events() iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) { r.EventsFrom(new(int64))(yield) }
}

// EventsFrom reads from *offset and advances it, so that a later call goes on where this one ended.
func (r *Run) EventsFrom(offset *int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		if err := readEvents(r.Path(EventsFile), offset, yield); err != nil {
			yield(event.Event{}, err)
		}
	}
}

func readEvents(path string, offset *int64, yield func(event.Event, error) bool) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(*offset, io.SeekStart); err != nil {
		return err
	}
	damaged := func(err error) error { return fmt.Errorf("%s is damaged at byte %d: %w", path, *offset, err) }
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxLineBytes)
	lines.Split(wholeLines)
	for lines.Scan() {
		line := lines.Bytes()
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil {
			return damaged(err)
		}
		if e.Version != event.Version {
			return unknownVersion(path, e.Version, event.Version)
		}
		*offset += int64(len(line))
		if !yield(e, nil) {
			return nil
		}
	}
	if err := lines.Err(); err != nil {
		return damaged(err)
	}
	return nil
}

// wholeLines gives lines with their ends, and none that lacks one.
func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	advance = bytes.IndexByte(data, '\n') + 1
	if advance > 0 {
		line = data[:advance]
	}
	return advance, line, nil
}
