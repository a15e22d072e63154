package sandbox

import (
	"encoding/binary"
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

// The supervisor's orders after spawn's first, one byte each.
const (
	// orderFiles carries descriptors that the plan refers to.
	orderFiles = 'f'
	// orderPlan carries the plan, in a file.
	orderPlan    = 'b'
	orderProceed = 'p'
	orderStop    = 's'
)

// maxFiles is how many descriptors the kernel lets one message carry.
const maxFiles = 253

// receive reads one message and its descriptors. It gives io.EOF once the other end is gone.
func receive(socket int, data []byte) (n int, fds []int, err error) {
	var rights [32 + 4*maxFiles]byte
	var rightsLen, flags int
	err = retry(func() (err error) {
		n, rightsLen, flags, _, err = unix.Recvmsg(socket, data, rights[:], unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.ECONNRESET) {
			return unix.EINTR // It left a message unread. Its own last ones are still queued.
		}
		return err
	})
	for at := unix.CmsgLen(0); at < rightsLen && at < int(binary.NativeEndian.Uint64(rights[:])); at += 4 {
		fds = append(fds, int(binary.NativeEndian.Uint32(rights[at:])))
	}
	switch {
	case err != nil:
		return 0, nil, err
	case n == 0:
		return 0, nil, io.EOF
	case flags&unix.MSG_CTRUNC != 0:
		closeAll(fds...)
		return 0, nil, unix.EMFILE
	}
	return n, fds, nil
}

func send(socket int, data []byte, fds ...int) error {
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	return retry(func() error { return unix.Sendmsg(socket, data, rights, nil, unix.MSG_NOSIGNAL) })
}

type reportKind int

// Init's reports. The first seven carry a descriptor.
const (
	reportListener reportKind = iota // subject: its address
	reportResolver
	reportDials
	reportProc
	reportTmpfs
	reportSegments
	reportTerminal
	reportMountPoint     // number: the entry that it was made in; text: its path there; subject: madeFolder, if it is one
	reportControl        // subject: a layer; text: how it holds
	reportListening      // the overlays are mounted, and all listeners have been sent
	reportBuilt          // the sandbox stands, and nothing runs in it yet
	reportStarted        // the command runs
	reportAlone          // the command has ended, and nothing else runs
	reportExited         // number: the command's status; text: the limit that it left passed
	reportUnavailable    // subject: the layer; number: errno
	reportOverlayRefused // number: the entry
	reportBadCommand     // number: errno
	reportBadService     // subject: its name
	reportFailed
)

const madeFolder = "folder"

// report is a message from init. It has a socket of its own, so that no failure
// to set up can pass for the command's exit status.
type report struct {
	kind          reportKind
	number        int
	subject, text string
}

func (r *report) Error() string { return r.text }

func (r *report) visit(c *codec) {
	c.number((*int)(&r.kind))
	c.number(&r.number)
	c.text(&r.subject)
	c.text(&r.text)
}

const maxReportText = 2048

// send is called in init. If it fails the supervisor is gone, and so is init.
func (r report) send(fds ...int) {
	r.subject = r.subject[:min(len(r.subject), maxReportText)]
	r.text = r.text[:min(len(r.text), maxReportText)]
	if send(spawn.ControlFD, encode(r.visit), fds...) != nil {
		unix.Exit(1)
	}
}

// nextReport returns init's next report, and its descriptor if it has one.
func (p *initProcess) nextReport() (r report, fd int, err error) {
	n, fds, err := receive(p.Control, p.inbox[:])
	if err == nil {
		decode(p.inbox[:n], nil, r.visit)
	}
	return r, append(fds, -1)[0], err
}

// codec writes or reads the fields that a visit method names. Both ends are one
// binary. JSON would spoil names that are not UTF-8, and gob is slow to start.
type codec struct {
	data    []byte
	reading bool
	// files are the descriptors that came with the data.
	files []int
}

func encode(visit func(*codec)) []byte {
	var c codec
	visit(&c)
	return c.data
}

func decode(data []byte, files []int, visit func(*codec)) {
	visit(&codec{data: data, reading: true, files: files})
}

// descriptor is written as a place among the files, from 1, and read as the file. Other values stay.
func (c *codec) descriptor(fd *int) {
	if c.number(fd); c.reading && *fd > 0 {
		*fd = c.files[*fd-1]
	}
}

func (c *codec) number(n *int) {
	if !c.reading {
		c.data = binary.AppendVarint(c.data, int64(*n))
		return
	}
	value, size := binary.Varint(c.data)
	*n, c.data = int(value), c.data[size:]
}

func (c *codec) text(s *string) {
	size := len(*s)
	c.number(&size)
	if c.reading {
		*s, c.data = string(c.data[:size]), c.data[size:]
	} else {
		c.data = append(c.data, *s...)
	}
}

func (c *codec) flag(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	c.number(&n)
	*b = n == 1
}

func each[T any](c *codec, list *[]T, visit func(*T)) {
	size := len(*list)
	c.number(&size)
	if c.reading {
		*list = make([]T, size)
	}
	for i := range *list {
		visit(&(*list)[i])
	}
}
