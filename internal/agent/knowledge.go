package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/runwarrant/runwarrant/internal/event"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

// Fixed is a folder inside that no process of the job can change or move, unlike Folder.
const Fixed = "/.runwarrant"

// SkillFile is what makes a folder a skill.
const SkillFile = "SKILL.md"

// The bounds on the definitions that are copied for a turn. What is past them is left out, with a note.
const (
	MaxDefinition      = 1 << 20
	maxCopiedBytes     = 16 << 20
	maxLookedAt        = 10_000
	maxDefinitionDepth = 8
)

// Knowledge is where an agent's instructions, skills, commands and subagents come from.
type Knowledge struct {
	// Files is the pinned revision, and PathsWith lists its paths that contain part. Definitions
	// are taken from there, so none that the job writes is ever loaded.
	Files     fs.FS
	PathsWith func(part string) ([]string, error)
	// Instructions are the user's own files, and Skills the folders of the user's own skills, on the host.
	Instructions []string
	Skills       []Skill
}

// Skill is one of the user's own.
type Skill struct{ Name, Dir string }

// FindSkills lists the skills in a host folder, or the one that the folder is.
func FindSkills(folder string) (skills []Skill) {
	folders := []string{folder}
	if !Exists(filepath.Join(folder, SkillFile)) {
		entries, _ := os.ReadDir(folder) // The caller says what it means that there are none.
		for _, entry := range entries {
			folders = append(folders, filepath.Join(folder, entry.Name()))
		}
	}
	for _, dir := range folders {
		if Exists(filepath.Join(dir, SkillFile)) {
			skills = append(skills, Skill{filepath.Base(dir), hostpath.Real(dir)})
		}
	}
	return skills
}

// MountSkills shows each of the user's own skills, read-only, in that folder inside.
func (k Knowledge) MountSkills(folder string) (mounts []sandbox.Mount) {
	for _, skill := range k.Skills {
		mounts = append(mounts, sandbox.Mount{Target: path.Join(folder, skill.Name), Source: skill.Dir})
	}
	return mounts
}

// Invocation splits a task that starts with a command, as "/fix-issue 12" does. Any other has no name.
func Invocation(task string) (name, arguments string) {
	rest, slashed := strings.CutPrefix(strings.TrimSpace(task), "/")
	name = rest
	if end := strings.IndexFunc(rest, unicode.IsSpace); end >= 0 {
		name = rest[:end]
	}
	if !slashed || name == "" || strings.Contains(name, "/") {
		return "", ""
	}
	return name, strings.TrimSpace(rest[len(name):])
}

// CommandName is the name of the command in that file of a commands folder: git/commit.md is git:commit.
func CommandName(file string) string {
	return strings.ReplaceAll(strings.TrimSuffix(file, path.Ext(file)), "/", ":")
}

// Copies gathers the definitions that a turn gets in place of the repository's own.
type Copies struct {
	Mounts []sandbox.Mount
	Notes  []event.Note

	lookedAt, bytes int
}

// Put makes a file inside.
func (c *Copies) Put(target string, content []byte) {
	c.Mounts = append(c.Mounts, sandbox.Mount{Target: target, Content: content})
}

// Has says whether something was put there.
func (c *Copies) Has(target string) bool {
	return slices.ContainsFunc(c.Mounts, func(m sandbox.Mount) bool { return m.Target == target })
}

// LeftOut tells the user of a definition that the agent does not get.
func (c *Copies) LeftOut(name string, why any) {
	const most = 10
	if len(c.Notes) < most {
		c.Notes = append(c.Notes, event.Note{Code: event.CodeNotLoaded, Message: fmt.Sprintf("%s was not loaded: %v", safetext.Path(name), why)})
	}
}

// Names lists a folder, if there is one. Links can make a tree endless, so it counts what it has seen.
func (c *Copies) Names(files fs.FS, folder string) (names []string) {
	if files == nil || c.lookedAt > maxLookedAt {
		return nil
	}
	entries, _ := fs.ReadDir(files, folder) // Most repositories have no such folder.
	c.lookedAt += len(entries)
	if c.lookedAt > maxLookedAt {
		c.LeftOut(folder, fmt.Sprintf("the folders of definitions hold over %d files", maxLookedAt))
		return nil
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Find lists the files with that extension beneath a folder, from there.
func (c *Copies) Find(files fs.FS, folder, extension string) (found []string) {
	for pending := []string{""}; len(pending) > 0; pending = pending[1:] {
		for _, name := range c.Names(files, path.Join(folder, pending[0])) {
			name = path.Join(pending[0], name)
			switch info, err := fs.Stat(files, path.Join(folder, name)); {
			case err != nil:
				c.LeftOut(path.Join(folder, name), "it is a link that leads to nothing in the repository")
			case info.IsDir() && strings.Count(name, "/") < maxDefinitionDepth:
				pending = append(pending, name)
			case path.Ext(name) == extension:
				found = append(found, name)
			}
		}
	}
	return found
}

// Read gives a definition's text, however it was saved.
func (c *Copies) Read(files fs.FS, name string) (text string, ok bool) {
	data, err := readDefinition(files, name)
	c.bytes += len(data)
	if c.bytes > maxCopiedBytes {
		err = fmt.Errorf("the definitions come to over %d MiB", maxCopiedBytes>>20)
	}
	if err != nil {
		c.LeftOut(name, err)
		return "", false
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), true
}

func readDefinition(files fs.FS, name string) ([]byte, error) {
	if info, err := fs.Stat(files, name); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("it is not a file")
	}
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxDefinition+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxDefinition {
		return nil, fmt.Errorf("it is over %d MiB", MaxDefinition>>20)
	}
	if text, err := safetext.Decode(data); err == nil {
		return text, nil
	}
	return data, nil // The CLIs read past a stray byte too.
}

// ReadHost is Read for a file of the user's own.
func (c *Copies) ReadHost(file string) (text string, ok bool) {
	return c.Read(os.DirFS(filepath.Dir(file)), filepath.Base(file))
}

// PutInstructions joins the user's own instructions in one file, for an agent that reads only one.
func (c *Copies) PutInstructions(target string, files []string) {
	var texts []string
	for _, file := range files {
		if text, ok := c.ReadHost(file); ok {
			texts = append(texts, text)
		}
	}
	if len(texts) > 0 {
		c.Put(target, []byte(strings.Join(texts, "\n\n")+"\n"))
	}
}

// NoSuchCommand tells the user that a task which looks like a command goes to the model as it is.
func (c *Copies) NoSuchCommand(name string) {
	c.Notes = append(c.Notes, event.Note{
		Code:    event.CodeNoSuchCommand,
		Message: "the task starts with /" + safetext.FirstLine(name, maxAction) + ", which is no command that this agent loaded, so it was sent as plain text",
	})
}
