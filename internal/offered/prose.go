package offered

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/agent"
	agents "github.com/runwarrant/runwarrant/internal/agent/all"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/phrase"
)

// LongInstructions is the number of lines past which an agent follows an instruction file less well.
const LongInstructions = 200

// Instructions is a file of prose for agents.
type Instructions struct {
	Path  string `json:"path"`
	Lines int    `json:"lines"`
	Loading
}

// readers lists the agents that take a file for instructions.
func (s scanner) readers(file string) (names []string) {
	for _, kind := range agents.Kinds() {
		adopts := kind.Project.Adopts
		if kind.ReadsAsInstructions(file) || adopts != nil && adopts(s, file) {
			names = append(names, kind.Name)
		}
	}
	return names
}

// instructionFiles lists those of the revision, and then the usual ones that only the checkout has.
func (s scanner) instructionFiles() (files []string) {
	kinds := agents.Kinds()
	for _, file := range s.committed.notable {
		if slices.ContainsFunc(kinds, func(kind agent.Kind) bool { return kind.ReadsAsInstructions(file) }) {
			files = append(files, file)
		}
	}
	for _, kind := range kinds {
		for _, pattern := range kind.Project.Usual {
			found, _ := fs.Glob(s.root.FS(), pattern) // The pattern is sound.
			for _, file := range found {
				if len(s.Read(file)) > 0 && !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	}
	return files
}

func (s scanner) instructions() (all []Instructions) {
	for _, file := range s.instructionFiles() {
		loading := s.loading(s.readers(file), s.unseen(file))
		if loading.Loaded {
			loading = s.when(file)
		}
		all = append(all, Instructions{file, len(slices.Collect(bytes.Lines(s.Read(file)))), loading})
	}
	return all
}

// Read and JobSees make a scanner an agent.Checkout.
func (s scanner) Read(file string) []byte { return read(s.root, file) }

func (s scanner) JobSees(file string) bool { return s.unseen(file) == "" }

// unseen is absent for a file that the agent reads from its workspace, which also has those of sandbox.include.
func (s scanner) unseen(file string) string {
	if contract.Globs(s.contract.Sandbox.Include).Match(file) {
		return ""
	}
	return s.absent(file)
}

// when says how the job's agent treats a file of its own kind.
func (s scanner) when(file string) Loading {
	if loads := s.contract.Agent.Traits().Project.Loads; loads != nil {
		return Loading(loads(s, file))
	}
	return Loading(agent.OnceInFolder(path.Dir(file)))
}

// definitionFolder is a place for skills, commands or subagents, with the agents that look there.
type definitionFolder struct {
	agent.DefinitionFolder
	kinds []string
}

func (s scanner) definitionFolders() (folders []definitionFolder) {
	add := func(kind string, folder agent.DefinitionFolder) {
		i := slices.IndexFunc(folders, func(known definitionFolder) bool { return known.Path == folder.Path })
		if i < 0 {
			folders = append(folders, definitionFolder{folder, []string{kind}})
		} else if !slices.Contains(folders[i].kinds, kind) {
			folders[i].kinds = append(folders[i].kinds, kind)
		}
	}
	for _, kind := range agents.Kinds() {
		for _, folder := range kind.Project.Definitions {
			add(kind.Name, folder)
		}
	}
	for _, atRoot := range slices.Clone(folders) {
		if !atRoot.AnyDepth {
			continue
		}
		nested, suffix := atRoot.DefinitionFolder, "/"+atRoot.Path
		for _, file := range s.committed.notable {
			if subfolder, _, found := strings.Cut(file, suffix); found {
				nested.Path = subfolder + suffix
				add(atRoot.kinds[0], nested)
			}
		}
	}
	return folders
}

// definitions gives a folder one offer for each way in which its entries are treated.
func (s scanner) definitions() (offers []Offer) {
	for _, folder := range s.definitionFolders() {
		var ways []Loading
		names := map[Loading][]string{}
		entries, _ := fs.ReadDir(s.root.FS(), folder.Path) // Most repositories have no such folder.
		for _, entry := range entries {
			name, file := agent.CommandName(entry.Name()), path.Join(folder.Path, entry.Name())
			if folder.Holds == agent.Skills {
				name, file = entry.Name(), path.Join(file, agent.SkillFile)
			} else if entry.IsDir() {
				name = entry.Name() + "/"
			}
			info, err := s.root.Stat(file)
			if err != nil {
				continue
			}
			way := s.loadingOf(folder, entry.Name())
			if way.Loaded && info.Size() > agent.MaxDefinition && folder.Tools != nil {
				way = Loading{Why: "it is too large"}
			}
			if len(names[way]) == 0 {
				ways = append(ways, way)
			}
			names[way] = append(names[way], name)
		}
		for _, way := range ways {
			offers = append(offers, Offer{folder.Path, folder.Holds + " (" + phrase.Few(names[way], 8) + ")", way})
		}
	}
	return offers
}

func (s scanner) loadingOf(folder definitionFolder, name string) Loading {
	loading, tools := s.loading(folder.kinds, s.absent(path.Join(folder.Path, name))), s.contract.Agent.Tools
	usable := tools == nil || folder.Tools == nil || slices.ContainsFunc(folder.Tools, func(tool string) bool { return slices.Contains(tools, tool) })
	switch {
	case !loading.Loaded || usable:
		return loading
	case folder.Holds == agent.Subagents:
		return Loading{Why: "agent.tools lacks " + folder.Tools[0]}
	}
	return Loading{true, "but only for a task that starts with one: agent.tools lacks " + folder.Tools[0]}
}
