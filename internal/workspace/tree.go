package workspace

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io/fs"
	"iter"
	"sort"
	"strings"
)

// The modes of git's entries.
const (
	modeTree       = "40000"
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
	ModeSubmodule  = "160000"
)

// node is what a tree has under one name. The zero node is nothing.
type node struct{ mode, id string }

func (n node) exists() bool    { return n.id != "" }
func (n node) isTree() bool    { return n.mode == modeTree }
func (n node) isModule() bool  { return n.mode == ModeSubmodule }
func (n node) isRegular() bool { return n.mode == ModeFile || n.mode == ModeExecutable }
func (n node) isBlob() bool    { return n.isRegular() || n.mode == ModeLink }

// edit puts a node at a path, or takes away what is there.
type edit struct {
	path string
	node
}

// tree is a tree object, kept as git stores it, so that one of many thousand
// entries costs little to search and to edit.
type tree struct {
	format
	raw []byte
	// starts has the offset of each entry, and then the end.
	starts []int
}

func parseTree(f format, raw []byte) (*tree, bool) {
	t := &tree{format: f, raw: raw, starts: []int{0}}
	for at := 0; at < len(raw); {
		space, end := bytes.IndexByte(raw[at:], ' '), bytes.IndexByte(raw[at:], 0)
		if at += end + 1 + int(f); space < 5 || end < space || at > len(raw) {
			return nil, false
		}
		t.starts = append(t.starts, at)
	}
	return t, true
}

func (t *tree) len() int { return len(t.starts) - 1 }

func (t *tree) split(i int) (mode, name, id []byte) {
	entry := t.raw[t.starts[i]:t.starts[i+1]]
	end := len(entry) - int(t.format)
	mode, name, _ = bytes.Cut(entry[:end-1], []byte(" "))
	return mode, name, entry[end:]
}

func (t *tree) at(i int) (string, node) {
	rawMode, name, id := t.split(i)
	mode := strings.TrimLeft(string(rawMode), "0")
	if strings.HasPrefix(mode, "100") && mode != ModeExecutable { // Early git kept more permission bits.
		mode = ModeFile
	}
	return string(name), node{mode, hex.EncodeToString(id)}
}

func (t *tree) all() iter.Seq2[string, node] {
	return func(yield func(string, node) bool) {
		for i := 0; i < t.len() && yield(t.at(i)); i++ {
		}
	}
}

// sortKey orders entries as git does: a folder as if its name ended with a slash.
func sortKey(name string, n node) string {
	if n.isTree() {
		return name + "/"
	}
	return name
}

// position is where an entry with that key is, or would go.
func (t *tree) position(key string) int {
	var room [256]byte
	return sort.Search(t.len(), func(i int) bool {
		mode, name, _ := t.split(i)
		if string(bytes.TrimLeft(mode, "0")) == modeTree {
			name = append(append(room[:0], name...), '/')
		}
		return string(name) >= key
	})
}

// index gives the position of a name, or -1.
func (t *tree) index(name string) (int, node) {
	for _, key := range [...]string{name, name + "/"} {
		if i := t.position(key); i < t.len() {
			if found, n := t.at(i); found == name {
				return i, n
			}
		}
	}
	return -1, node{}
}

func (t *tree) get(name string) node {
	_, n := t.index(name)
	return n
}

// tree reads a tree. The empty id gives an empty one.
func (db *database) tree(id string) (*tree, error) {
	if known, ok := db.trees.Load(id); ok {
		return known.(*tree), nil
	}
	var raw []byte
	if id != "" {
		var err error
		if raw, err = db.read(id); err != nil {
			return nil, err
		}
	}
	return db.remember(id, raw)
}

func (db *database) remember(id string, raw []byte) (*tree, error) {
	t, ok := parseTree(db.format, raw)
	if !ok {
		return nil, fmt.Errorf("%s is not a git tree", id)
	}
	db.trees.Store(id, t)
	return t, nil
}

// folder reads the tree that n is. Anything else is an empty folder.
func (db *database) folder(n node) (*tree, error) {
	if !n.isTree() {
		return db.tree("")
	}
	return db.tree(n.id)
}

// find gives the node at a path of a tree. The empty path is the tree itself.
func (db *database) find(root, path string) (node, error) {
	n := node{modeTree, root}
	for path != "" {
		t, err := db.folder(n)
		if err != nil {
			return node{}, err
		}
		var name string
		name, path, _ = strings.Cut(path, "/")
		n = t.get(name)
	}
	return n, nil
}

// walk visits n, which is at path, and all beneath it. Visit may return fs.SkipDir.
func (db *database) walk(path string, n node, visit func(path string, n node) error) error {
	if err := visit(path, n); err == fs.SkipDir { //nolint:errorlint // A signal, never wrapped.
		return nil
	} else if err != nil || !n.isTree() {
		return err
	}
	t, err := db.tree(n.id)
	if err != nil {
		return err
	}
	for name, child := range t.all() {
		if err := db.walk(join(path, name), child, visit); err != nil {
			return err
		}
	}
	return nil
}

// removals gives the edits that take away n, which is at path.
func (db *database) removals(path string, n node) (edits []edit, err error) {
	err = db.walk(path, n, func(path string, n node) error {
		if n.exists() && !n.isTree() {
			edits = append(edits, edit{path: path})
		}
		return nil
	})
	return edits, err
}

func join(dir, name string) string {
	if dir == "" {
		return name
	}
	return dir + "/" + name
}

// splitPath gives the folder of a path, which is empty at the top, and its last name.
func splitPath(path string) (dir, name string) {
	slash := strings.LastIndexByte(path, '/')
	return path[:max(slash, 0)], path[slash+1:]
}

// ancestors gives the folders above a path, from the top one, which is empty.
func ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(path) {
			if (i == 0 || path[i] == '/') && !yield(path[:i]) {
				return
			}
		}
	}
}
