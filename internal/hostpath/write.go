package hostpath

import (
	"io"
	"io/fs"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// WriteWhole gives a file its name only once write has filled it, so no reader and no crash meets half of it.
// The folder must exist, and the umask applies to mode.
func WriteWhole(path string, mode fs.FileMode, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// CopyWhole is WriteWhole with the content of a reader.
func CopyWhole(path string, mode fs.FileMode, content io.Reader) error {
	return WriteWhole(path, mode, func(file io.Writer) error {
		_, err := io.Copy(file, content)
		return err
	})
}
