package sandbox

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	openPath   = unix.O_PATH | unix.O_CLOEXEC
	openFolder = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
)

// retry repeats a system call that a signal interrupted.
func retry(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func closeAll(fds ...int) {
	for _, fd := range fds {
		if fd >= 0 {
			_ = unix.Close(fd)
		}
	}
}

func errnoOf(err error) unix.Errno {
	var errno unix.Errno
	errors.As(err, &errno)
	return errno
}

// fdPath names an open file without the characters that its own path may hold.
func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// readAt returns a small file's text, or "" if it cannot be read.
func readAt(dir int, name string) string {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer closeAll(fd)
	return readRest(fd)
}

func readRest(fd int) string {
	var text []byte
	var chunk [4096]byte
	for len(text) < 16<<20 {
		n, _ := unix.Read(fd, chunk[:])
		if n <= 0 {
			break
		}
		text = append(text, chunk[:n]...)
	}
	return string(text)
}

// writeAt writes text to a file that it opens with these further flags.
func writeAt(dir int, name, text string, flags int) error {
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CLOEXEC|unix.O_NOFOLLOW|flags, 0o644)
	if err != nil {
		return pathError("open", name, err)
	}
	defer closeAll(fd)
	for rest := []byte(text); len(rest) > 0; {
		n, err := unix.Write(fd, rest)
		if err != nil {
			return pathError("write", name, err)
		}
		rest = rest[n:]
	}
	return nil
}

// namesIn lists a folder that is open for reading, from its start.
func namesIn(dir int) ([]string, error) {
	if _, err := unix.Seek(dir, 0, 0); err != nil {
		return nil, err
	}
	var names []string
	var chunk [8192]byte
	for {
		n, err := unix.Getdents(dir, chunk[:])
		if n <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(chunk[:n], -1, names)
	}
}

// namesAt lists a folder, or as much of it as can be read.
func namesAt(dir int, name string) []string {
	fd, err := unix.Openat(dir, name, openFolder, 0)
	if err != nil {
		return nil
	}
	defer closeAll(fd)
	names, _ := namesIn(fd)
	return names
}

func fileType(stat *unix.Stat_t) uint32 { return stat.Mode & unix.S_IFMT }

// typeOf returns the S_IFMT bits of an open file.
func typeOf(fd int) uint32 {
	var stat unix.Stat_t
	_ = unix.Fstat(fd, &stat)
	return fileType(&stat)
}

// cloneTree makes a detached bind mount.
func cloneTree(path string, flags uint) (int, error) {
	return unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|flags)
}
