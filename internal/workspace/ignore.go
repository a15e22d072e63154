package workspace

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/runwarrant/runwarrant/internal/git"
)

const ignoreFile = ".gitignore"

// ignorer asks git what one set of ignore files ignores. Git looks at a folder
// of ours, which holds only those files and the folders that were asked about.
type ignorer struct {
	db *database
	// rules has the ignore file of each folder that has one; written those that git can see.
	rules   map[string][]byte
	written map[string]bool
	dir     string
	git     *git.Conversation
}

func newIgnorer(db *database) *ignorer {
	return &ignorer{db: db, rules: map[string][]byte{}, written: map[string]bool{}}
}

// ignores needs the rules of every folder above path.
func (g *ignorer) ignores(path string, isDir bool) (bool, error) {
	ruled := false
	for dir := range git.Ancestors(path) {
		if len(g.rules[dir]) == 0 {
			continue
		}
		ruled = true
		if !g.written[dir] {
			if err := g.start(); err != nil {
				return false, err
			}
			if err := writeFile(filepath.Join(g.dir, dir, ignoreFile), g.rules[dir]); err != nil {
				return false, err
			}
			g.written[dir] = true
		}
	}
	if !ruled {
		return false, nil
	}
	if isDir {
		_ = os.MkdirAll(filepath.Join(g.dir, path), 0o777) // It can only clash with an ignore file, which then answers for it.
	}
	_, _ = io.WriteString(g.git.Ask, "./"+path+"\x00") // If git is gone, the read says why.
	var answer [4]string                               // source, line, pattern, path
	for i := range answer {
		var err error
		if answer[i], err = g.git.Answer.ReadString(0); err != nil {
			return false, cmp.Or(g.close(), err)
		}
	}
	return answer[2] != "\x00" && !strings.HasPrefix(answer[2], "!"), nil
}

func (g *ignorer) start() (err error) {
	if g.git != nil {
		return nil
	}
	if g.dir, err = g.db.TempDir(); err != nil {
		return err
	}
	g.git, err = g.db.Git.In(g.dir, g.dir+".index").Converse("check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
	return err
}

func (g *ignorer) close() (err error) {
	if g.git != nil {
		err, g.git = g.git.End(), nil
	}
	return err
}
