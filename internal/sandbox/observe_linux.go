package sandbox

import (
	"bytes"
	"errors"
	"path"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/runwarrant/runwarrant/internal/hostpath"
)

// Under Spec.Observe the kernel stops each call that names a path or lists a folder.
// Init writes down where the path leads, and lets the call go on.

// observer is init's end of an Observation.
type observer struct {
	dir      string
	out      int
	listener int
	calls    map[int32][]pathArgument
	told     map[string]Use
}

const (
	// maxObserved bounds init's memory. Past it, the observation is incomplete.
	maxObserved = 2 << 20
	// maxLinks is the kernel's limit for one lookup.
	maxLinks = 40
)

func newObserver(p *plan) *observer {
	if p.observeDir == "" {
		return nil
	}
	return &observer{dir: p.observeDir, out: p.observeTo, calls: observedCalls(), told: map[string]Use{}}
}

// begin says that from now on no call goes unseen.
func (o *observer) begin(listener int) {
	if o != nil {
		o.listener = listener
		o.write(recordWatching, "")
	}
}

func (o *observer) write(kind byte, name string) {
	record := append(append([]byte{kind}, name...), 0)
	for len(record) > 0 {
		n, err := unix.Write(o.out, record)
		if err != nil && !errors.Is(err, unix.EINTR) {
			unix.Exit(1) // The supervisor must not take a part for the whole.
		}
		record = record[max(n, 0):]
	}
}

func (o *observer) tell(place string, use Use) {
	name, inside := hostpath.Rel(place, o.dir)
	name = path.Clean(name)
	if !inside || o.told[name]&use == use {
		return
	}
	if len(o.told) >= maxObserved {
		o.write(recordBlind, "")
		return
	}
	o.told[name] |= use
	o.write(byte(use), name)
}

// see notes the paths of one call.
func (o *observer) see(call *notification) {
	if o == nil {
		return
	}
	arguments, observed := o.calls[call.number]
	if observed && len(arguments) == 0 {
		o.write(recordBlind, "")
	}
	for _, argument := range arguments {
		// A task that was killed meanwhile never makes its call.
		if err := o.follow(call, argument); err != nil && o.stillWaits(call) {
			o.write(recordBlind, "")
		}
	}
}

func (o *observer) stillWaits(call *notification) bool {
	return ioctl(o.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&call.id)) == nil
}

func (o *observer) follow(call *notification, argument pathArgument) (err error) {
	task, text, use := int(call.pid), "", argument.use|Named
	if argument.path != noArgument {
		// With no path the call is about an open file, which was seen when it was opened.
		if text, err = readPath(task, uintptr(call.args[argument.path])); text == "" {
			return err
		}
	}
	if argument.flags != noArgument && call.args[argument.flags]&(unix.O_CREAT|unix.O_TRUNC) != 0 {
		use |= Made
	}
	start := "/"
	if !path.IsAbs(text) {
		link := "/cwd"
		if argument.dir != noArgument && int32(call.args[argument.dir]) != unix.AT_FDCWD {
			link = "/fd/" + strconv.Itoa(int(int32(call.args[argument.dir])))
		}
		if start, err = readLink("/proc/" + strconv.Itoa(task) + link); errors.Is(err, unix.ENOENT) {
			return nil // The call fails too.
		} else if err != nil {
			return err
		}
	}
	place := o.resolve(task, start, text)
	o.tell(place, use)
	if argument.runs {
		o.tellInterpreters(task, place)
	}
	return nil
}

// resolve walks a path as the kernel will, and tells of each link on the way.
func (o *observer) resolve(task int, at, text string) string {
	if whole := path.Join(at, text); !strings.Contains(text, "..") && hasNoLinks(whole) {
		return whole
	}
	for links := 0; text != "" && links <= maxLinks; {
		var step string
		step, text, _ = strings.Cut(text, "/")
		if at == "/proc" && (step == "self" || step == "thread-self") {
			step = strconv.Itoa(task)
		}
		next := path.Join(at, step)
		o.tell(next, Named)
		target, err := readLink(next)
		if err != nil {
			at = next
			continue
		}
		links++
		text = target + "/" + text
		if path.IsAbs(target) {
			at = "/"
		}
	}
	return at
}

// hasNoLinks reports whether a lookup ends, well or badly, before it meets a link.
func hasNoLinks(place string) bool {
	fd, err := unix.Openat2(unix.AT_FDCWD, place, &unix.OpenHow{Flags: openPath, Resolve: unix.RESOLVE_NO_SYMLINKS})
	closeAll(fd)
	return err == nil || errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR)
}

// tellInterpreters adds what the kernel opens by itself to run a script.
func (o *observer) tellInterpreters(task int, program string) {
	const maxDepth = 4
	for range maxDepth {
		interpreter := interpreterOf(program)
		if interpreter == "" {
			return
		}
		start := "/"
		if !path.IsAbs(interpreter) {
			start, _ = readLink("/proc/" + strconv.Itoa(task) + "/cwd")
		}
		program = o.resolve(task, start, interpreter)
		o.tell(program, Named)
	}
}

func interpreterOf(program string) string {
	var stat unix.Stat_t
	if unix.Stat(program, &stat) != nil || fileType(&stat) != unix.S_IFREG {
		return ""
	}
	fd, err := unix.Open(program, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer closeAll(fd)
	var start [256]byte // as much as the kernel reads
	n, _ := unix.Read(fd, start[:])
	line, isScript := bytes.CutPrefix(start[:max(n, 0)], []byte("#!"))
	if words := bytes.Fields(line); isScript && len(words) > 0 {
		return string(words[0])
	}
	return ""
}

func readLink(name string) (string, error) {
	var text [unix.PathMax]byte
	n, err := unix.Readlink(name, text[:])
	return string(text[:max(n, 0)]), err
}
