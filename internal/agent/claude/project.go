package claude

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// The CLI reads instructions from the workspace, and the project's settings, skills, commands and subagents
// from configRoot, where we put copies without anything that runs. So the workspace needs no mask.
const (
	configRoot   = agent.Fixed + "/project"
	personalRoot = agent.Fixed + "/personal"
)

// inertFields are the front matter that only informs or narrows. Left out are hooks and mcpServers, which run;
// allowed-tools and permissionMode, which widen; and isolation and memory, which put work where it is not kept.
var inertFields = []string{
	"name", "description", "when_to_use", "argument-hint", "arguments", "model", "effort", "context", "agent", "paths",
	"disable-model-invocation", "user-invocable", "tools", "disallowedTools", "disallowed-tools", "skills", "maxTurns",
	"omitClaudeMd", "keep-coding-instructions",
}

var (
	inlineShell = textmatch.Pattern("(^|\\s)!(`[^`\\n]+`)")
	fencedShell = textmatch.Pattern("(?m)^([ \\t]*)```![ \\t]*$")
)

// projectCopy is what lies under configRoot and personalRoot.
type projectCopy struct {
	agent.Copies
	workspace string
	// command is the one that the task starts with, and found says whether it was copied.
	command string
	found   bool
}

func copyProject(turn agent.Turn, workspace string) (*projectCopy, error) {
	p, known := &projectCopy{workspace: workspace}, turn.Knowledge
	p.command, _ = agent.Invocation(turn.Task)
	p.Put(configRoot+"/.claude/settings.json", []byte("{}\n"))
	for i, file := range known.Instructions {
		if text, ok := p.ReadHost(file); ok {
			p.Put(fmt.Sprintf("%s/.claude/rules/%02d-%s.md", personalRoot, i, strings.TrimSuffix(path.Base(file), ".md")), []byte(text+"\n"))
		}
	}
	// As outside, the user's own skill beats the project's of the same name.
	p.Mounts = append(p.Mounts, known.MountSkills(personalRoot+"/skills")...)
	for _, skill := range known.Skills {
		p.copySkill(skillSource{name: skill.Name, files: os.DirFS(skill.Dir), dir: ".", inside: path.Join(personalRoot, "skills", skill.Name)})
	}
	if err := p.copySkills(known); err != nil {
		return nil, err
	}
	for _, folder := range []string{".claude/commands", ".claude/agents", ".claude/output-styles"} {
		for _, name := range p.Find(known.Files, folder, ".md") {
			if text, ok := p.Read(known.Files, path.Join(folder, name)); ok {
				invoked := folder == ".claude/commands" && agent.CommandName(name) == p.command
				p.Put(path.Join(configRoot, folder, name), p.inert(text, invoked).Bytes())
			}
		}
	}
	if p.command != "" && !p.found {
		p.NoSuchCommand(p.command)
	}
	return p, nil
}

// skillSource is a skill's folder: dir in files, which the job sees at inside.
type skillSource struct {
	name        string
	files       fs.FS
	dir, inside string
	// scope is the subfolder of the repository that it belongs to, if any.
	scope string
}

func (p *projectCopy) copySkills(known agent.Knowledge) error {
	scopes, err := skillScopes(known)
	for _, scope := range scopes {
		folder := path.Join(scope, ".claude/skills")
		for _, name := range p.Names(known.Files, folder) {
			dir := path.Join(folder, name)
			if _, err := fs.Stat(known.Files, dir); err != nil {
				p.LeftOut(dir, "it is a link that leads to nothing in the repository")
			}
			if _, err := fs.Stat(known.Files, path.Join(dir, agent.SkillFile)); err != nil {
				continue
			}
			if scope != "" && p.Has(skillCopy(name, agent.SkillFile)) {
				name = strings.ReplaceAll(scope, "/", "-") + ":" + name
			}
			p.copySkill(skillSource{name, known.Files, dir, path.Join(p.workspace, dir), scope})
		}
	}
	return err
}

// skillScopes lists the root, as "", and each subfolder with a .claude folder of its own.
func skillScopes(known agent.Knowledge) ([]string, error) {
	const nestedSkills = "/.claude/skills"
	scopes := []string{""}
	if known.PathsWith == nil {
		return scopes, nil
	}
	paths, err := known.PathsWith(nestedSkills)
	for _, file := range paths {
		if scope, _, _ := strings.Cut(file, nestedSkills); !slices.Contains(scopes, scope) {
			scopes = append(scopes, scope)
		}
	}
	return scopes, err
}

func skillCopy(skill, file string) string {
	return path.Join(configRoot, ".claude/skills", skill, file)
}

// copySkill copies the skill's own file, and links to the scripts and references beside it.
func (p *projectCopy) copySkill(s skillSource) {
	if p.Has(skillCopy(s.name, agent.SkillFile)) {
		return
	}
	text, ok := p.Read(s.files, path.Join(s.dir, agent.SkillFile))
	if !ok {
		return
	}
	d := p.inert(text, s.name == p.command)
	d.Body = strings.ReplaceAll(d.Body, "${CLAUDE_SKILL_DIR}", s.inside)
	if s.scope != "" && d.Fields["paths"] == nil && s.name != p.command {
		d.Fields["paths"] = []string{s.scope + "/**"} // It is offered once the agent works there, as outside.
	}
	p.Put(skillCopy(s.name, agent.SkillFile), d.Bytes())
	for _, name := range p.Names(s.files, s.dir) {
		// A .claude-plugin folder would make the skill a plugin, with hooks and servers.
		if name != agent.SkillFile && !strings.HasPrefix(name, ".") {
			p.Mounts = append(p.Mounts, sandbox.Mount{Target: skillCopy(s.name, name), Link: path.Join(s.inside, name)})
		}
	}
}

// inert takes out what would run by itself. The model is told of an inline command, and may run it like any other.
func (p *projectCopy) inert(text string, invoked bool) agent.Definition {
	d := agent.ReadDefinition(text, inertFields)
	d.Body = inlineShell().ReplaceAllString(d.Body, "$1(run $2 to see this)")
	d.Body = fencedShell().ReplaceAllString(d.Body, "${1}Run this to see what belongs here:\n$1```sh")
	d.Body = strings.ReplaceAll(d.Body, "${CLAUDE_PROJECT_DIR}", p.workspace)
	if invoked {
		// In a subagent of its own it would end the turn with no handoff.
		delete(d.Fields, "context")
		delete(d.Fields, "user-invocable")
		p.found = true
	}
	return d
}

// addTo has the launch load the copy.
func (p *projectCopy) addTo(launch *agent.Launch, known agent.Knowledge) {
	launch.Add(&p.Copies)
	launch.Command = append(launch.Command, "--setting-sources", "project,local", "--project-config-root", configRoot)
	if len(known.Instructions) > 0 {
		// The user's source would bring a settings file that the job can write.
		launch.Command = append(launch.Command, "--add-dir", personalRoot)
		launch.Env = append(launch.Env, "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD=1")
	}
}
