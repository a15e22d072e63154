package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/overlay"
)

const (
	defaultHome = "/home/sandbox"
	defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
)

// layout is the host's side of a sandbox's files.
type layout struct {
	scratch, home string
	entries       []entry
	// kept holds the Upper that the caller named, by entry.
	kept map[int]string
	// copies stand in for the overlays that the kernel refused, by entry.
	copies map[int]*overlay.Copy
	// mountPoints are those that init had to make in the caller's folders.
	mountPoints []report
}

func newLayout(spec *Spec) (*layout, error) {
	if len(spec.Command) == 0 || !filepath.IsAbs(spec.Scratch) {
		return nil, errors.New("a sandbox needs a command and the absolute path of a scratch folder")
	}
	l := &layout{scratch: spec.Scratch, home: filepath.Clean(spec.Home), kept: map[int]string{}, copies: map[int]*overlay.Copy{}}
	if checkTarget(l.home) != nil {
		l.home = defaultHome
	}
	for _, private := range [][2]string{{"/tmp", "tmp"}, {"/var/tmp", "var-tmp"}, {l.home, "home"}} {
		if slices.ContainsFunc(spec.Mounts, func(m Mount) bool { return m.Target == private[0] && len(m.Lower) > 0 }) {
			continue
		}
		dir, err := l.makeFolder(private[1])
		if err != nil {
			return nil, err
		}
		l.entries = append(l.entries, entry{target: private[0], sources: []source{{path: dir}}, writable: true, private: true})
	}
	for _, mount := range spec.Mounts {
		if err := l.add(mount); err != nil {
			return nil, errors.Join(fmt.Errorf("cannot mount %s: %w", mount.Target, err), l.close(false))
		}
	}
	return l, nil
}

func (l *layout) makeFolder(name string) (string, error) {
	dir := filepath.Join(l.scratch, name)
	return dir, ensureFolder(dir)
}

func ensureFolder(dir string) error {
	if os.Mkdir(dir, 0o755) == nil {
		return nil
	}
	return os.MkdirAll(dir, 0o755)
}

func checkTarget(target string) error {
	if !filepath.IsAbs(target) {
		return errors.New("the path is not absolute")
	}
	if hostpath.Within(target, "/proc") || target == "/" || target == "/dev" {
		return errors.New("the sandbox has its own")
	}
	return nil
}

func (l *layout) add(m Mount) error {
	e := entry{target: filepath.Clean(m.Target), writable: m.Writable}
	if err := checkTarget(e.target); err != nil {
		return err
	}
	switch {
	case m.Mask:
		e.kind, e.writable = kindMask, false
	case m.Link != "":
		e.kind, e.text = kindLink, m.Link
	case m.Source != "":
		e.sources = []source{{path: m.Source}}
	case len(m.Lower) > 0:
		if err := l.prepareOverlay(&e, m); err != nil {
			return err
		}
	case m.Content != nil:
		e.kind, e.text = kindFile, string(m.Content)
	default:
		return errors.New("nothing is given to put there")
	}
	if slices.ContainsFunc(e.sources, func(s source) bool { return !filepath.IsAbs(s.path) }) {
		return errors.New("its source is not an absolute path")
	}
	l.entries = append(l.entries, e)
	return nil
}

// prepareOverlay gives even a read-only overlay an upper layer, for the mount points in it.
func (l *layout) prepareOverlay(e *entry, m Mount) error {
	upper, lower := filepath.Join(l.scratch, "upper-"+strconv.Itoa(len(l.entries))), m.Lower
	if m.Upper != "" {
		if err := ensureFolder(m.Upper); err != nil {
			return err
		}
		if m.Writable {
			upper = filepath.Clean(m.Upper)
			l.kept[len(l.entries)] = upper
		} else {
			lower = append([]string{m.Upper}, lower...)
		}
	}
	// The kernel wants the work folder on the upper layer's mount, so it lies beside it.
	e.kind, e.upper = kindOverlay, filepath.Base(upper)
	e.work = "." + e.upper + ".work"
	e.sources = []source{{path: filepath.Dir(upper)}}
	for _, layer := range lower {
		if !slices.Contains(e.sources[1:], source{path: layer}) {
			e.sources = append(e.sources, source{path: layer})
		}
	}
	if upper == l.kept[len(l.entries)] {
		return nil
	}
	e.private = true
	return ensureFolder(upper)
}

func workPath(e *entry) string { return filepath.Join(e.sources[0].path, e.work) }

// renewWorkFolders readies the overlays for a launch: a volatile one never takes a used work folder.
func (l *layout) renewWorkFolders() error {
	for i := range l.entries {
		if e := &l.entries[i]; e.kind == kindOverlay {
			err := os.Mkdir(workPath(e), 0o700)
			if errors.Is(err, os.ErrExist) {
				err = errors.Join(removeWork(e), os.Mkdir(workPath(e), 0o700))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *layout) removeWorkFolders() {
	for i := range l.entries {
		if l.entries[i].kind == kindOverlay {
			_ = removeWork(&l.entries[i])
		}
	}
}

// discard removes what it can of the scratch folder. The caller removes the rest.
func (l *layout) discard() {
	for i := range l.entries {
		if e := &l.entries[i]; e.kind == kindOverlay {
			unlockWork(e)
		}
	}
	_ = overlay.RemoveAll(l.scratch)
}

// unlockWork opens the folder that the kernel makes with mode 0.
func unlockWork(e *entry) { _ = os.Chmod(filepath.Join(workPath(e), "work"), 0o700) }

func removeWork(e *entry) error {
	unlockWork(e)
	return overlay.RemoveAll(workPath(e))
}

// close leaves the caller's folders with the job's writes and nothing of the sandbox's own.
func (l *layout) close(ran bool) error {
	for _, point := range slices.Backward(l.mountPoints) {
		l.removeMountPoint(point.number, point.text, point.subject == madeFolder)
	}
	var errs []error
	for i, upper := range l.kept {
		var err error
		if copied := l.copies[i]; copied == nil {
			err = removeWork(&l.entries[i])
		} else if ran {
			err = copied.Diff(upper)
		}
		if err == nil {
			err = noteFinished(upper)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// removeMountPoint leaves alone a folder that the job has put something in, and what it has put in a folder's place.
func (l *layout) removeMountPoint(index int, name string, isFolder bool) {
	e := &l.entries[index]
	dir := e.sources[0].path
	if e.kind == kindOverlay {
		dir = e.upperPath()
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return
	}
	defer root.Close()
	info, err := root.Lstat(name)
	if err != nil {
		return
	}
	hasContent := info.Mode().IsRegular() && info.Size() > 0
	if info.IsDir() == isFolder && !hasContent {
		_ = root.Remove(name)
	}
}

// environment gives each name its last value, and adds what every program expects.
func environment(spec *Spec, home string) []string {
	given := []string{"PATH=" + defaultPath, "HOME=" + home}
	if !spec.Nested {
		given = append(given, puppeteerFlag)
	}
	var env []string
	position := map[string]int{}
	for _, pair := range append(given, spec.Env...) {
		name, value, _ := strings.Cut(pair, "=")
		if name == "HOME" && value == spec.Home {
			pair = "HOME=" + home
		}
		if i, seen := position[name]; seen {
			env[i] = pair
		} else {
			position[name] = len(env)
			env = append(env, pair)
		}
	}
	return env
}
