package remote

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/runwarrant/runwarrant/internal/event"
)

// greeting starts the far side's first line. What a login script prints before it is skipped.
const greeting = "runwarrant-far-side-1 "

// maxMessage bounds one message. The longest is the list of a folder.
const maxMessage = 64 << 20

// ErrLost is the error of a call whose connection broke.
var ErrLost = errors.New("the connection was lost")

// Link is one connection between the two sides.
type Link struct {
	// Host and Far are set on the near side.
	Host string
	Far  Hello

	session *yamux.Session
}

func sessionConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.LogOutput = io.Discard
	// A peer that is silent for the sum of these two counts as gone.
	config.KeepAliveInterval, config.ConnectionWriteTimeout = 10*time.Second, 45*time.Second
	config.StreamCloseTimeout, config.MaxStreamWindowSize = 0, 4<<20
	return config
}

// Greet starts the far side of a link.
func Greet(conn io.ReadWriteCloser, hello Hello) (*Link, error) {
	line, err := json.Marshal(hello)
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(conn, "\n%s%s\n", greeting, line); err != nil {
		return nil, err
	}
	session, err := yamux.Server(conn, sessionConfig())
	return &Link{session: session}, err
}

// Close ends the connection. A walk on the far side goes on.
func (l *Link) Close() { _ = l.session.Close() }

// IsLost reports whether the connection has ended.
func (l *Link) IsLost() bool { return l.session.IsClosed() }

// Accept gives the next stream that the other side opens.
func (l *Link) Accept() (net.Conn, error) { return l.session.Accept() }

// Connect opens a stream.
func (l *Link) Connect() (net.Conn, error) { return l.session.Open() }

// Open starts a call, with its request.
func (l *Link) Open(call Call, request any) (*Stream, error) {
	conn, err := l.Connect()
	if err != nil {
		return nil, lost(err)
	}
	s := NewStream(conn)
	if err := s.Send(call); err != nil {
		return nil, err
	}
	return s, s.Send(request)
}

// Ask makes a call that has one reply. Reply may be nil.
func (l *Link) Ask(call Call, request, reply any) error {
	s, err := l.Open(call, request)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Receive(reply)
}

// lost does not wrap its cause, which is often io.EOF and must not pass for the end of a content.
func lost(cause error) error { return fmt.Errorf("%w (%s)", ErrLost, cause.Error()) }

// Stream carries the messages of one call, as lines of JSON. Many may Send at once.
type Stream struct {
	conn    net.Conn
	in      *bufio.Reader
	sending sync.Mutex
	// reader, if set, is the only one who reads.
	reader func()
}

// message is a value, or the error that takes its place.
type message struct {
	Value  json.RawMessage `json:",omitempty"`
	Reason *event.Reason   `json:",omitempty"`
	Error  string          `json:",omitempty"`
}

// NewStream reads and writes messages on conn.
func NewStream(conn net.Conn) *Stream { return &Stream{conn: conn, in: bufio.NewReader(conn)} }

// Close says that nothing more will be sent.
func (s *Stream) Close() { _ = s.conn.Close() }

// Send writes a value.
func (s *Stream) Send(value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return s.write(message{Value: encoded})
}

// Fail has the other side's next Receive give the error.
func (s *Stream) Fail(err error) {
	m := message{Error: err.Error()}
	if reason, ok := errors.AsType[event.Reason](err); ok {
		m.Reason = &reason
	}
	_ = s.write(m) // If it cannot be told, it learns that the connection is lost.
}

func (s *Stream) write(m message) error {
	line, err := json.Marshal(m)
	if err != nil {
		return err
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	if _, err := s.conn.Write(append(line, '\n')); err != nil {
		return lost(err)
	}
	return nil
}

// Receive reads a value, and drops it if into is nil.
func (s *Stream) Receive(into any) error {
	line, err := readLine(s.in, maxMessage)
	if err != nil {
		return err
	}
	var m message
	switch err := json.Unmarshal(line, &m); {
	case err != nil:
		return fmt.Errorf("the other side's answer cannot be read: %w", err)
	case m.Reason != nil:
		return *m.Reason
	case m.Error != "":
		return errors.New(m.Error)
	case into == nil:
		return nil
	}
	return json.Unmarshal(m.Value, into)
}

func readLine(in *bufio.Reader, limit int) (line []byte, err error) {
	for len(line) <= limit {
		part, err := in.ReadSlice('\n')
		line = append(line, part...)
		if err == nil {
			return line, nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, lost(err)
		}
	}
	return nil, fmt.Errorf("the other side sent a line of more than %d bytes", limit)
}

// pieceSize is how much of a long content one message announces.
const pieceSize = 128 << 10

// SendBytes sends all that write writes, or the error that it ends with.
func (s *Stream) SendBytes(write func(io.Writer) error) error {
	pieces := bufio.NewWriterSize(pieceWriter{s}, pieceSize)
	err := write(pieces)
	if err == nil {
		err = pieces.Flush()
	}
	if err != nil {
		s.Fail(err)
		return err
	}
	return s.Send(0)
}

// pieceWriter writes each piece after a message with its length. A length of 0 ends the content.
type pieceWriter struct{ *Stream }

func (w pieceWriter) Write(piece []byte) (int, error) {
	if err := w.Send(len(piece)); err != nil {
		return 0, err
	}
	if _, err := w.conn.Write(piece); err != nil {
		return 0, lost(err)
	}
	return len(piece), nil
}

// ReceiveBytes has read take what SendBytes sent, and skips what it leaves.
func (s *Stream) ReceiveBytes(read func(io.Reader) error) error {
	pieces := &pieceReader{Stream: s}
	err := read(pieces)
	if err == nil {
		_, err = io.Copy(io.Discard, pieces)
	}
	if pieces.err != nil && !errors.Is(pieces.err, io.EOF) {
		return pieces.err // It is the cause of whatever the reader found.
	}
	return err
}

type pieceReader struct {
	*Stream
	left int
	err  error
}

func (r *pieceReader) Read(into []byte) (int, error) {
	if r.left == 0 && r.err == nil {
		if r.err = r.Receive(&r.left); r.err == nil && r.left <= 0 {
			r.err = io.EOF
		}
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.in.Read(into[:min(len(into), r.left)])
	r.left -= n
	if err != nil {
		r.err = lost(err)
	}
	return n, r.err
}

// Listener gives the streams that the other side opens, for a server.
func (l *Link) Listener() net.Listener { return l.session }

// Drain drops what the other side still sends, so that it gets as far as reading why the call failed.
func (s *Stream) Drain() {
	if s.reader == nil {
		_, _ = io.Copy(io.Discard, s.in)
	}
}

// Then leaves all further reading to a goroutine.
func (s *Stream) Then(read func()) {
	s.reader = read
	go read()
}
