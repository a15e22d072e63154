package contract

import (
	"cmp"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
)

// Complete fills in each check's defaults and refuses keys that cannot hold
// together. Parse calls it, unless the contract has yet to inherit a bundle.
func (c *Contract) Complete(opts Options) error {
	if err := c.fillChecks(); err != nil {
		return err
	}
	if err := cmp.Or(c.checkAgent(), c.checkScope(), c.checkDoubts(), c.checkChecks(), c.checkArtifacts(), c.checkServers(), c.checkRollback(),
		c.checkVariables("sandbox", c.Sandbox.Env, c.Sandbox.Secrets)); err != nil {
		return err
	}
	if !opts.NoAgent && strings.TrimSpace(c.Task) == "" {
		return c.Errorf("task", `there is no task; write one in the contract, or give --task "..."`)
	}
	needsJudge := !opts.NoVerify && (opts.NoReview || !c.IsReviewOnly())
	if needsJudge && len(c.Verify.Checks)+len(c.Verify.Artifacts) == 0 {
		return c.Errorf("verify", "needs at least one check or artifact, since nothing else can show that the work is right; add verify: {checks: [YOUR TEST COMMAND]}")
	}
	return nil
}

// CheckKey is the dotted key of the check at that index, or of one of its own keys.
func CheckKey(index int, name string) string {
	return strings.TrimSuffix(fmt.Sprintf("verify.checks.%d.%s", index, name), ".")
}

func (c *Contract) fillChecks() error {
	taken := map[string]bool{}
	for i, check := range c.Verify.Checks {
		if check.Name != "" && taken[check.Name] {
			return c.Errorf(CheckKey(i, "name"), "another check is named %s too", quote(check.Name))
		}
		taken[check.Name] = true
	}
	repeats := map[string]int{}
	for i := range c.Verify.Checks {
		check := &c.Verify.Checks[i]
		check.fillDefaults()
		if check.Name != "" {
			continue
		}
		stem := check.defaultName()
		for check.Name = stem; taken[check.Name]; {
			repeats[stem]++
			check.Name = fmt.Sprintf("%s-%d", stem, repeats[stem]+1)
		}
		taken[check.Name] = true
	}
	return nil
}

func (k *Check) fillDefaults() {
	k.Expect = cmp.Or(k.Expect, ExpectPass)
	k.OldFailures = cmp.Or(k.OldFailures, OldFailuresReject)
	k.Timeout = cmp.Or(k.Timeout, DefaultTimeout)
}

// defaultName is made of the command's first words: npm-run-lint for "npm run lint -- --fix".
func (k *Check) defaultName() string {
	if k.Files != "" {
		return "held-out" // The agent sees names, and must not learn the command.
	}
	var words []string
	for word := range strings.FieldsSeq(k.Run) {
		word = strings.TrimSuffix(path.Base(word), path.Ext(word))
		fitsInName := spelledWith(word, "-_") && word[0] != '-' && len(word) <= 20
		if len(words) == 3 || !fitsInName {
			break
		}
		words = append(words, word)
	}
	return cmp.Or(strings.Join(words, "-"), "check")
}

func (c *Contract) checkAgent() error {
	switch isCommand := c.Agent.Traits().RunsCommand; {
	case isCommand && (len(c.Agent.Command) == 0 || c.Agent.Command[0] == ""):
		return c.Errorf("agent.command", "kind: command needs the program to run, as in command: [sh, agent.sh]")
	case !isCommand && c.Agent.Command != nil:
		return c.Errorf("agent.command", "the %s agent takes no command; add kind: command to run a program of your own", c.Agent.Kind)
	}
	return nil
}

func (c *Contract) checkScope() error {
	if c.Written("scope.change") && c.Scope.Change == ChangeRequired && !c.Written("scope.write") {
		return c.Errorf("scope.change", "a change is required, but without scope.write the repository must not change; list the paths that may")
	}
	return nil
}

func (c *Contract) checkDoubts() error {
	if c.Intent != "" && c.Verify.Doubts == DoubtsOff {
		return c.Errorf("intent", "what an intent owes is shown by doubts, and verify.doubts is off; take out one of the two")
	}
	if c.Verify.Blind && len(c.Verify.Artifacts) > 0 && len(c.Verify.Checks) == 0 {
		return c.Errorf("verify.blind", "blind tests need a check that runs them; add your test command to verify.checks")
	}
	return nil
}

func (c *Contract) checkChecks() error {
	for i, check := range c.Verify.Checks {
		var key, comparison string
		switch {
		case check.MaxRatio != 0 && check.Expect != ExpectPass:
			return c.Errorf(CheckKey(i, "max_ratio"), "cannot go with expect: %s; make it a check of its own", check.Expect)
		case check.Expect != ExpectPass:
			key, comparison = "expect", "expect: "+check.Expect
		case check.MaxRatio != 0:
			key, comparison = "max_ratio", "max_ratio"
		case check.OldFailures == OldFailuresAllow:
			key, comparison = "old_failures", "old_failures: allow"
		}
		if key != "" && check.RunsOnce() {
			return c.Errorf(CheckKey(i, key), "%s needs a run on the old code, but a check with network, secrets or sockets runs once, on the new code only; split it in two", comparison)
		}
	}
	return nil
}

func (c *Contract) checkArtifacts() error {
	paths := map[string]bool{}
	for _, artifact := range c.Verify.Artifacts {
		paths[artifact.Path] = true
	}
	for i, artifact := range c.Verify.Artifacts {
		for folder := path.Dir(artifact.Path); folder != "."; folder = path.Dir(folder) {
			if paths[folder] {
				return c.Errorf(fmt.Sprintf("verify.artifacts.%d.path", i), "lies under %s, which is an artifact and so a file", quote(folder))
			}
		}
	}
	return nil
}

func (c *Contract) checkServers() error {
	for _, name := range c.ServerNames() {
		server, key := c.MCP[name], "mcp."+name
		switch {
		case (server.URL == "") == (len(server.Command) == 0):
			return c.Errorf(key, "needs either url or command")
		case len(server.Tools) == 0:
			return c.Errorf(key+".tools", "lists no tool, and only listed tools exist; add some, as in {get_issue: read}")
		case server.URL != "" && !reflect.ValueOf(server.Sandbox).IsZero():
			return c.Errorf(key+".sandbox", "a server with a url runs elsewhere, so it has no sandbox here")
		}
		if err := c.checkVariables(key+".sandbox", server.Sandbox.Env, server.Sandbox.Secrets); err != nil {
			return err
		}
	}
	return nil
}

func (c *Contract) checkVariables(section string, env map[string]string, secrets []string) error {
	for _, name := range secrets {
		if _, both := env[name]; both {
			return c.Errorf(section+".env."+name, "is in %s.secrets too; keep one", section)
		}
	}
	return nil
}

func (c *Contract) checkRollback() error {
	var names []string
	for _, check := range c.Verify.Checks {
		if check.Name == c.Risk.Rollback && check.OldFailures == OldFailuresAllow {
			return c.Errorf("risk.rollback", "the rehearsal must pass, so its check cannot have old_failures: allow")
		}
		names = append(names, check.Name)
	}
	if c.Risk.Rollback == "" || slices.Contains(names, c.Risk.Rollback) {
		return nil
	}
	if len(names) == 0 {
		return c.Errorf("risk.rollback", "no check is named %s; add it to verify.checks", quote(c.Risk.Rollback))
	}
	near, _ := nearest(c.Risk.Rollback, names)
	return c.Errorf("risk.rollback", "no check is named %s; the nearest is %s", quote(c.Risk.Rollback), quote(near))
}
