package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/runwarrant/runwarrant/internal/git"
)

// hasher makes blobs of files as git add would, by the given attributes.
type hasher struct {
	db  *database
	git git.Command
	// The files are in source. Git reads them from workTree, where stage puts them if that is another folder.
	source, workTree string
	stage            func(written) error
	attributes       []git.Edit
}

func (h hasher) hash(ctx context.Context, files []written) (map[string]git.Node, error) {
	// Git is told of the old blobs because text=auto leaves alone a file that was committed with CRLF.
	known, paths := slices.Clone(h.attributes), make([]string, len(files))
	for i, file := range files {
		paths[i] = file.path
		if file.old.Exists() {
			known = append(known, git.Edit{Path: file.path, Node: file.old})
		}
	}
	dir, err := h.db.TempDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	indexPath := filepath.Join(dir, "index")
	if err := git.WriteIndex(h.db.Format, indexPath, known); err != nil {
		return nil, err
	}
	nodes, err := h.hashLFS(ctx, h.db.Git.In(dir, indexPath), files, paths)
	if err != nil {
		return nil, err
	}
	if len(files) >= packedFrom {
		h.git = h.git.Config("core.bigFileThreshold=1", "pack.compression=0")
	}
	// Edited attribute files go last, so that the revision's govern all the others.
	var rounds [2][]string
	for round := range rounds {
		for _, file := range files {
			if !nodes[file.path].Exists() && isAttributes(file.path) == (round == 1) {
				rounds[round] = append(rounds[round], file.path)
				if h.stage != nil {
					if err := h.stage(file); err != nil {
						return nil, err
					}
				}
			}
		}
		for paths := range slices.Chunk(rounds[round], filesPerPack) {
			if _, err := h.git.In(h.workTree, indexPath).Output(ctx, git.Terminated(paths, "\x00"), "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
				return nil, err
			}
		}
	}
	ix, err := git.ReadIndex(h.db.Format, indexPath)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Concat(rounds[:]...) {
		entry, found := ix.Find(path)
		if !found { // Git passes over a name that it finds unsafe.
			return nil, unsafePath(path)
		}
		nodes[path] = entry.Edit().Node
	}
	return nodes, nil
}

func (h hasher) hashLFS(ctx context.Context, g git.Command, files []written, paths []string) (map[string]git.Node, error) {
	nodes := make(map[string]git.Node, len(files))
	if uses, err := h.db.mentionLFS(h.attributes); err != nil || !uses {
		return nodes, err
	}
	kept, err := inLFS(ctx, g, paths)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if !kept[file.path] || !file.info.Mode().IsRegular() {
			continue
		}
		n := git.Node{Mode: git.ModeFile}
		if file.info.Mode()&0o100 != 0 {
			n.Mode = git.ModeExecutable
		}
		if n.ID, err = h.db.storeLFS(filepath.Join(h.source, file.path), file.old); err != nil {
			return nil, err
		}
		nodes[file.path] = n
	}
	return nodes, nil
}

const (
	// packedFrom is the size of a change from which git streams its files into packs, and makes no file for each.
	packedFrom = 200
	// filesPerPack bounds a cost that is quadratic: git compares each file with all that it has put in the pack.
	filesPerPack = 4000
)
