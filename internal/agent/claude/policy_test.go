package claude

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/runwarrant/runwarrant/internal/agent"
)

func examplePolicy(t testing.TB) policy {
	p, err := newPolicy(agent.Config{
		Allow: []string{"Bash(npm test *)", "Bash(git diff:*)", "Bash(make)", "Bash(env *)", "Bash(./configure && make all)"},
		Ask:   []string{"Bash(npm publish *)"},
	}, DefaultTools())
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestAllowListJudgesEveryCommandOfALine(t *testing.T) {
	p := examplePolicy(t)
	for want, lines := range map[decision][]string{
		allow: {
			"npm test", "npm  test -- 'a b' 2>&1 > /tmp/log", `"npm" te'st'`, "cd sub && git diff --stat | npm test", "make # rm x",
			"npm test <<'EOF'\n$(rm x)\nEOF", "for i in 1 2; do npm test $i; done", "./configure && make all",
		},
		ask: {"npm publish", "npm test && npm publish --tag next", "env A=1 /usr/bin/npm publish", "npm test $(npm publish)"},
		deny: {
			"ls", "npm testing", "make install", "npm test; rm x", "npm test\nrm x", "npm test & rm x", "npm test `rm x`", `npm test "$(rm x)"`,
			"npm test <(rm x)", "npm test <<EOF\n$(rm x)\nEOF", "npm test ${A:-$(rm x)}", "PATH=. npm test", "export PATH=.; make", "> file",
			"cd . > file", "(cd .) > file", "cd $(rm x)", "make() { rm x; }; make", "npm publish; rm x", "npm test 'open", "./configure",
			"make " + strings.Repeat("$(", 100_000),
		},
	} {
		for _, line := range lines {
			if got, _ := p.decideCommand(line); got != want {
				t.Errorf("decideCommand(%.60q) = %d, want %d", line, got, want)
			}
		}
	}
}

func FuzzAllowList(f *testing.F) {
	f.Add("npm test \"$(git diff)\" <<EOF\n`make`\nEOF")
	f.Add("a=(1 2) b `c \\`d\\``")
	p := examplePolicy(f)
	f.Fuzz(func(t *testing.T, line string) {
		p.decideCommand(line)
		if got, _ := p.decideCommand("rm x\n" + line); got != deny {
			t.Errorf("an unlisted command before %q got %d", line, got)
		}
	})
}

func TestWildcardAgreesWithARegularExpression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, text := rapid.StringMatching(`[ab*]{0,6}`).Draw(t, "pattern"), rapid.StringMatching(`[ab]{0,8}`).Draw(t, "text")
		if want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(text); wildcard(pattern, text) != want {
			t.Fatalf("want %v", want)
		}
	})
}

// What is sent to the CLI is the rule as it was understood.
func FuzzRule(f *testing.F) {
	for _, seed := range []string{"Bash(git commit:*)", " Edit( ./a/** ) ", "WebFetch(domain:example.com)", "mcp__a__*", "Read(*)", "git push *(*)"} {
		f.Add(seed, "git commit -m a")
	}
	f.Fuzz(func(t *testing.T, text, command string) {
		r, err := parseRule(text)
		if err != nil {
			return
		}
		if again, err := parseRule(r.String()); err != nil || again != r || again.matchesCommand(command) != r.matchesCommand(command) {
			t.Errorf("%q gives %q, which gives %q, %v", text, r, again, err)
		}
	})
}

func TestASuggestedRuleNamesTheSubcommandOfAProgramThatHasThem(t *testing.T) {
	p := policy{withSubcommands: []string{"npm"}}
	for line, want := range map[string]string{"npm run lint": "Bash(npm run *)", "npm": "Bash(npm *)", "mkdir build": "Bash(mkdir *)"} {
		if got := p.suggest(command{words: strings.Fields(line)}); got != want {
			t.Errorf("suggest(%q) = %s, want %s", line, got, want)
		}
	}
}
