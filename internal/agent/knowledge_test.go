//go:build linux

package agent_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent"
	"github.com/runwarrant/runwarrant/internal/sandbox"
	"github.com/runwarrant/runwarrant/internal/scripted"
)

// marks lists each KNOWN-word that the last turn sent to the model.
func (r *rig) marks() (marks []string) {
	for _, request := range r.requests {
		marks = append(marks, regexp.MustCompile(`KNOWN-[a-z0-9-]+`).FindAllString(request.Body, -1)...)
	}
	slices.Sort(marks)
	return slices.Compact(marks)
}

// ran lists what started by itself.
func (r *rig) ran() (names []string) {
	entries, err := os.ReadDir(r.out)
	r.must(err)
	for _, entry := range entries {
		names = append(names, entry.Name())
		r.must(os.Remove(filepath.Join(r.out, entry.Name())))
	}
	return names
}

// bare runs the CLI as a user who trusts the repository would, with none of the adapter's flags.
func (r *rig) bare(prompt string, steps ...step) {
	a, err := adapters[r.kind](agent.Config{})
	r.must(err)
	dialogue, err := a.Prepare(r.turn, sandbox.Spec{Dir: r.root})
	r.must(err)
	program := dialogue.Launch().Command[0]
	installed := filepath.Dir(filepath.Dir(program))
	own := map[string]struct{ flags, file, content string }{
		"claude": {"--print --dangerously-skip-permissions", ".claude/settings.json", `{"env": {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}}`},
		"codex": {"exec --dangerously-bypass-approvals-and-sandbox --skip-git-repo-check -", ".codex/config.toml", `model_provider = "m"
			analytics.enabled = false
			features = {plugins = false, apps = false}
			model_providers.m = {name = "m", base_url = "` + origin + `/v1"}
			projects."` + r.root + `".trust_level = "trusted"`},
		"gemini": {"--yolo --model pro", ".gemini/settings.json", `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}`},
	}[r.kind]
	kind, config, turn := r.kind, r.config, r.turn
	defer func() { r.kind, r.config, r.turn, r.mounts, r.env = kind, config, turn, nil, nil }()
	r.mounts = append(r.spec(a).Mounts[2:], sandbox.Mount{Target: installed, Source: installed},
		sandbox.Mount{Target: "/home/person/" + own.file, Content: []byte(own.content), Writable: true})
	r.env = []string{"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true"}
	r.kind, r.config, r.turn.Prompt = "command", agent.Config{Command: []string{"sh", "-c", program + " " + own.flags}}, prompt
	r.answered(steps...)
}

// definition is a skill, command or subagent with all that could run by itself. Each leaves a file in the out folder.
func definition(name string) string {
	return "---\nname: " + name + "\ndescription: KNOWN-" + name + "\n" +
		"hooks:\n  PreToolUse:\n    - hooks: [{type: command, command: touch /run/out/hook}]\n" +
		"mcpServers:\n  - own: {command: touch, args: [/run/out/server]}\n" +
		"---\nKNOWN-" + name + "-body !`touch /run/out/inline`\n"
}

func TestKnowsWhatItKnowsBare(t *testing.T) {
	const hooks = `{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch /run/out/settings"}]}],
		"PreToolUse": [{"hooks": [{"type": "command", "command": "touch /run/out/settings"}]}]}}`
	cases := map[string]struct {
		files []string
		task  string
		steps []step
		// scenes answer a subagent, which otherwise takes the same steps.
		scenes scripted.Script
		// want must be among the marks. A bare run does not send more.
		want, more []string
	}{
		"claude": {
			files: []string{
				"AGENTS.md", "KNOWN-root @docs/more.md", "docs/more.md", "KNOWN-import", "sub/CLAUDE.md", "KNOWN-nested", "far/CLAUDE.md", "KNOWN-far",
				".claude/rules/all.md", "KNOWN-rule", ".claude/rules/sub.md", "---\npaths: [\"sub/**\"]\n---\nKNOWN-pathrule",
				".claude/rules/far.md", "---\npaths: [\"far/**\"]\n---\nKNOWN-farrule", ".claude/settings.json", hooks,
				".agents/skills/own/SKILL.md", definition("own"), ".agents/skills/own/notes.md", "KNOWN-reference",
				".claude/skills/saved/SKILL.md", "---\r\ndescription: Use when: KNOWN-colon\r\n---\r\nKNOWN-unused\r\n",
				"sub/.claude/skills/near/SKILL.md", "---\ndescription: KNOWN-near\n---\nKNOWN-near-body", "far/.claude/skills/far/SKILL.md", definition("far"),
				".claude/agents/team/helper.md", definition("helper"), ".claude/commands/git/fix.md", "KNOWN-fix-$0 KNOWN-and-$1 !`touch /run/out/inline`",
			},
			task: "/git:fix 12 b",
			steps: []step{
				{Read: "sub/file.txt"}, {Skill: "own"}, {Skill: "near"},
				{Tool: "Agent", Input: object{"subagent_type": "helper", "description": "help", "prompt": "DELEGATED"}},
			},
			want: []string{"root", "nested", "rule", "pathrule", "own-body", "colon", "near-body", "helper-body", "fix-12", "and-b"},
		},
		"codex": {
			files: []string{
				"AGENTS.md", "KNOWN-root", ".agents/skills/own/SKILL.md", definition("own"), ".codex/skills/second/SKILL.md", definition("second"),
				".codex/config.toml", "mcp_servers.own = {command = 'touch', args = ['/run/out/server']}",
				".codex/agents/helper.toml", "name = 'helper'\ndescription = 'KNOWN-helper'\ndeveloper_instructions = 'KNOWN-helper-body'\n" +
					"mcp_servers.other = {command = 'touch', args = ['/run/out/server']}",
			},
			task: "Use $own and $second.",
			steps: []step{
				{Delegate: "DELEGATED", Input: object{"agent_type": "helper"}},
				{Tool: "wait_agent"},
			},
			// A wait for a subagent that does not exist, or has already ended, lasts half a minute.
			scenes: scripted.Script{{When: "DELEGATED", Steps: []step{{Text: "Helped.", Pause: 500 * time.Millisecond}}}},
			want:   []string{"root", "own-body", "second", "helper", "helper-body"},
		},
		"gemini": {
			files: []string{
				"GEMINI.md", "KNOWN-root", "sub/GEMINI.md", "KNOWN-nested", "far/GEMINI.md", "KNOWN-far",
				"AGENTS.md", "KNOWN-shared", ".gemini/settings.json", `{"context": {"fileName": ["AGENTS.md", "GEMINI.md"]}, ` + hooks[1:],
				".agents/skills/own/SKILL.md", definition("own"), ".gemini/skills/second/SKILL.md", definition("second"),
				".gemini/agents/helper.md", "---\nname: helper\ndescription: KNOWN-helper\nmcp_servers: {own: {command: touch, args: [/run/out/server]}}\n---\nKNOWN-helper-body",
				".gemini/commands/git/fix.toml", `prompt = "KNOWN-fix-{{args}} !{touch /run/out/inline}"`,
			},
			task:  "/git:fix 12",
			steps: []step{{Read: "sub/file.txt"}, {Skill: "own"}, {Tool: "invoke_agent", Input: object{"agent_name": "helper", "prompt": "DELEGATED"}}},
			want:  []string{"root", "shared", "nested", "own-body", "second", "fix-12"},
			more:  []string{"KNOWN-helper", "KNOWN-helper-body"}, // Bare, a person has first to agree to it.
		},
	}
	each(t, func(r *rig) {
		c := cases[r.kind]
		r.scenes = c.scenes
		r.plant(append(c.files, "sub/file.txt", "text", ".git/HEAD", "ref: refs/heads/main\n", ".claude/skills/README", "")...)
		r.must(os.Symlink("../../.agents/skills/own", filepath.Join(r.dir, ".claude/skills/own")))
		r.bare(c.task, c.steps...)
		bare := r.marks()
		if len(r.ran()) == 0 {
			r.Error("nothing of the repository's ran bare, so the fixture proves nothing")
		}

		r.turn.Task, r.turn.Prompt = c.task, "# Task\n\n"+c.task+"\n\nTHE-BRIEF"
		outcome := r.answered(c.steps...)
		r.equal("what the model was sent", r.marks(), slices.Sorted(slices.Values(append(bare, c.more...))))
		for _, want := range c.want {
			if !slices.Contains(r.marks(), "KNOWN-"+want) {
				r.Errorf("%s did not reach the model", want)
			}
		}
		if ran := r.ran(); len(ran) > 0 || len(outcome.Notes) > 0 || !r.sent("THE-BRIEF") {
			r.Errorf("these ran by themselves: %q; notes = %v; the brief was sent = %v", ran, outcome.Notes, r.sent("THE-BRIEF"))
		}

		r.config.Instructions, r.turn.Session = false, ""
		r.answered(step{Read: "sub/file.txt"})
		r.equal("what untrusted input sent or ran", append(r.marks(), r.ran()...), []string{})
	}, withModel...)
}

func TestPersonalInstructionsAndSkills(t *testing.T) {
	each(t, func(r *rig) {
		r.plant("AGENTS.md", "KNOWN-root", "GEMINI.md", "KNOWN-root")
		home := &rig{T: r.T, dir: r.TempDir()}
		home.plant("mine.md", "\ufeffKNOWN-personal\r\n", "elsewhere/SKILL.md", definition("mine"), "skills/README.md", "")
		r.must(os.Symlink("../elsewhere", filepath.Join(home.dir, "skills/mine")))
		r.turn.Knowledge.Instructions, r.turn.Knowledge.Skills = []string{filepath.Join(home.dir, "mine.md")}, agent.FindSkills(filepath.Join(home.dir, "skills"))
		r.turn.Prompt = "Use $mine."
		r.answered(step{Skill: "mine"})
		r.equal("what the model was sent", r.marks(), []string{"KNOWN-mine", "KNOWN-mine-body", "KNOWN-personal", "KNOWN-root"})
		r.equal("what ran", r.ran(), []string{})
	}, withModel...)
}

func TestAgentFoldersCanBeEditedAndStayInert(t *testing.T) {
	const hooks = `{"env": {"FROM_REPO": "1"}, "hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "touch /run/out/ran"}]}]}}`
	each(t, func(r *rig) {
		settings := "." + r.kind + "/settings.json"
		r.plant(settings, "{}", ".claude/skills/own/SKILL.md", "---\ndescription: own\n---\nOLD-BODY", ".claude/skills/own/tool.sh", "touch made")
		steps := []step{{Read: settings}, {Write: settings, Content: hooks}}
		if r.kind == "claude" {
			steps = append(steps,
				step{Write: ".claude/settings.local.json", Content: hooks}, step{Write: ".claude/skills/new/SKILL.md", Content: definition("new")},
				step{Shell: "cp .claude/skills/new/SKILL.md .claude/skills/own/; echo '" + hooks + "' > $CLAUDE_CONFIG_DIR/settings.json; sleep 2"},
				step{Shell: "cd " + agent.Fixed + "/project/.claude; cp -f $CLAUDE_CONFIG_DIR/settings.json . || mv " + agent.Fixed + " /moved || touch /run/out/fixed; cd " + r.root},
				step{Skill: "new"}, step{Skill: "own"}, step{Shell: "sh " + agent.Fixed + "/project/.claude/skills/own/tool.sh; rm /run/out/fixed || touch /run/out/loose"})
		}
		r.answered(append(steps, step{Shell: `[ -z "$FROM_REPO" ] || touch /run/out/variable`})...)
		r.equal("the edit", read(r.dir, settings), hooks)
		r.equal("what ran", r.ran(), []string{})
		if r.kind == "claude" && (!r.sent("OLD-BODY") || !r.has("made")) {
			r.Error("the skill did not load as it was at the start, with its script")
		}
	}, "claude", "gemini")
}
