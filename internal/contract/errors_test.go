package contract

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestFaultsAreNamedWithTheirLine(t *testing.T) {
	for _, tc := range []struct {
		text string
		line int
		want string
	}{
		{"", 1, "empty"},
		{"# only a comment\n---\n", 1, "empty"},
		{"just words", 1, "needs keys and values"},
		{"task: x\nscope:\n  wirte: [a]", 3, `unknown key "wirte" in scope; did you mean "write"?`},
		{"Task: x", 1, `did you mean "task"?`},
		{"prompt: x", 1, `did you mean "task"?`},
		{"scope: {max-files: 3}", 1, `did you mean "max_files"?`},
		{"verify:\n  checks:\n    - run: a\n      expext: pass", 4, `did you mean "expect"?`},
		{"task: x\nchecks: [a]", 2, "belongs elsewhere, as verify.checks"},
		{"scope:\n  write: [a]\n  verify: {}", 3, "belongs at the top level"},
		{"scope.write: [a]", 1, "indented beneath"},
		{"limits: {zzzzzz: 1}", 1, "the keys here are time, idle"},
		{"task: a\nname: b\ntask: c", 3, "already set on line 1"},
		{"sandbox:\n  env:\n    A: 1\n    A: 2", 4, "already set on line 3"},
		{"task: a\n---\ntask: b", 2, "second YAML document"},
		{"task: a\nscope:\n\twrite: [a]", 3, "not tabs"},
		{"task: a\nscope:\n  write: [**/*.go]", 3, "needs quotes"},
		{"name: a\n\ntask: fix: the bug", 3, "in quotes"},
		{"scope:\n  write: [a]\n  protect: [b]\n change: optional\ntask: x", 4, "indentation"},
		{"task: a\nname: \"\\d\"", 2, "backslash"},
		{"task: Fix issue #12", 1, `"#12" for a comment`},
		{"task: “Fix it”", 1, "curly quotes"},
		{"task: a\nname: b\x1b[2J", 2, "U+001B"},
		{`task: "a\0"`, 1, "NUL"},
		{"verify:\n  checks:\n    - run: ! grep -q TODO a.go", 3, "leading !"},
		{"scope:\n  write:\n    - !vendor", 3, "leading !"},
		{"verify:\n  checks:\n    - run: [ -f a ]", 3, "put it in quotes"},
		{"verify:\n  checks:\n    - name: a", 3, "needs run"},
		{"verify:\n  checks:\n    - run: ' '", 3, "is empty"},
		{"verify:\n  checks:\n    -\n    - a", 3, "has no value"},
		{"permissions:\n  allow:\n", 2, "write [] for none"},
		{"```yaml\ntask: x\n```", 1, "Markdown fence"},
		{"task:\u00a0x\nname: y", 2, "no-break space"},
		{"version: 2", 1, "reads version 1"},
		{"agent: {kind: cluade}", 1, `did you mean "claude"?`},
		{"agent: {kind: command}", 1, "needs the program"},
		{"agent:\n  command: [a]", 2, "add kind: command"},
		{"bundle: team@2", 1, "name alone"},
		{"bundle: ../x", 1, "cannot be a bundle's name"},
		{"inputs: {../x: a}", 1, "plain file name"},
		{"scope: {change: required}", 1, "without scope.write"},
		{"scope: {write: ../other}", 1, "outside the repository"},
		{"scope: {protect: /etc}", 1, "outside the repository"},
		{`scope: {write: src\auth}`, 1, "backslash"},
		{"scope: {protect: 'src/**.go'}", 1, "on its own"},
		{"scope: {write: '!vendor'}", 1, "cannot exclude"},
		{"scope: {write: 'a['}", 1, "not a valid pattern"},
		{"scope:\n  protect: src/**, tests/**", 2, "several patterns"},
		{"scope: {write: '" + strings.Repeat("{a,b}", 40) + "'}", 1, "alternatives"},
		{"limits: {time: 30}", 1, "its unit"},
		{"limits: {time: 0s}", 1, "longer than"},
		{"limits: {time: -5m}", 1, "not a duration"},
		{"limits: {time: 9999999999h}", 1, "longer than a year"},
		{"limits: {memory: 512}", 1, "its unit"},
		{"limits: {memory: 8XB}", 1, "not a size"},
		{"limits: {attempts: 0}", 1, "from 1 up"},
		{"limits: {attempts: 1.5}", 1, "whole number"},
		{"limits: {tokens: 5.000}", 1, "whole number"},
		{"limits: {cost_usd: 0}", 1, "none lifts"},
		{"limits: {cost_usd: NaN}", 1, "above 0"},
		{"limits: {cost_usd: '2,50'}", 1, "such as 2.50"},
		{"sandbox: {nested: maybe}", 1, "true or false"},
		{"sandbox: {read: $SPECS/a}", 1, "not expanded"},
		{"sandbox: {include: ../a}", 1, "outside the repository"},
		{"sandbox: {env: [A=1]}", 1, "NAME: VALUE"},
		{"sandbox: {env: {RUNWARRANT_OUT: a}}", 1, "reserved"},
		{"sandbox: {env: {https_proxy: a}}", 1, "reserved"},
		{"sandbox: {env: {ANTHROPIC_BASE_URL: a}}", 1, "stay in the gateway"},
		{"sandbox: {secrets: ANTHROPIC_API_KEY}", 1, "stay in the gateway"},
		{"mcp: {a: {token_env: OPENAI_API_KEY}}", 1, "stay in the gateway"},
		{"sandbox: {env: {A: b}, secrets: A}", 1, "keep one"},
		{"sandbox: {network: true}", 1, "list each host"},
		{"sandbox: {network: 'https://example.com/a'}", 1, "not a URL"},
		{"setup: {run: a, network: pnpm}", 1, "known by name"},
		{"services: {db: {run: a, ready: 'tcp://example.com:1'}}", 1, "own loopback"},
		{"services: {'a/b': x}", 1, "cannot be a name"},
		{"mcp: {a: {tools: {b: read}}}", 1, "either url or command"},
		{"mcp: {a: {url: 'http://h', tools: {}}}", 1, "lists no tool"},
		{"mcp: {a: {url: 'http://h', tools: {'*': read}}}", 1, "no wildcard"},
		{"mcp: {a: {url: 'http://h', tools: {b: read}, sandbox: {read: a}}}", 1, "no sandbox here"},
		{"mcp: {a: {url: 'http://u:p@h', tools: {b: read}}}", 1, "token_env"},
		{"verify: {checks: [{name: a, run: a},\n {name: a, run: b}]}", 2, "another check"},
		{"verify: {checks: [{run: a, expect: red_green, network: npm}]}", 1, "new code only"},
		{"verify: {checks: [{run: a, max_ratio: 1.1, secrets: A}]}", 1, "new code only"},
		{"verify: {checks: [{run: a, max_ratio: 1.1, expect: same_output}]}", 1, "of its own"},
		{"verify: {checks: [{run: a, report: ../r.xml}]}", 1, "outside"},
		{"verify: {artifacts: a/../../b}", 1, "outside $RUNWARRANT_OUT"},
		{"verify: {artifacts: [a, a/b]}", 1, "lies under"},
		{"verify: {artifacts: [{path: a, contains: '(?=x)'}]}", 1, "RE2"},
		{"verify: {checks: [{name: undo, run: a}]}\nrisk: {rollback: udno}", 2, `nearest is "undo"`},
		{"agent: &a {<<: *a}", 1, "nested more than"},
		{"task: " + strings.Repeat("[", 20_000), 1, "nested so deep"},
	} {
		_, err := Parse([]byte(tc.text), "w.yaml", anyFile, lenient)
		fault, ok := errors.AsType[*Error](err)
		if !ok || fault.Place != fmt.Sprintf("w.yaml:%d", tc.line) || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%.80q: got %v, want line %d and %q", tc.text, err, tc.line, tc.want)
		}
	}
}

func TestAPastedSecretIsNotRepeated(t *testing.T) {
	for _, text := range []string{"sandbox: {secrets: [A=hunter2]}", "sandbox: {env: {A=hunter2}}", "mcp: {a: {url: 'ftp://u:hunter2@h'}}"} {
		if _, err := Parse([]byte(text), "w.yaml", anyFile, lenient); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	parse(t, "task: "+strings.Repeat("a", MaxSize-6))
	parse(t, "scope: {write: ["+strings.Repeat("a,", 20_000)+"]}")
	bomb := "verify:\n  checks:\n    - &c0 {run: a}\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("    - &c%d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*c%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		"task: " + strings.Repeat("a", MaxSize):                    "larger than the limit of 1MiB",
		"sandbox: {secrets: [" + strings.Repeat("A,", 1001) + "]}": "limit of 1000 items",
		bomb: "too many values",
		"task: &t " + strings.Repeat("a", 100_000) + "\nverify: {checks: [" + strings.Repeat("*t,", 1000) + "]}": "too many values",
	} {
		if _, err := Parse([]byte(text), "w.yaml", anyFile, lenient); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestUsersSchemas(t *testing.T) {
	doubling := `{"$defs": {"d0": {}`
	for i := range 40 {
		doubling += fmt.Sprintf(`, "d%d": {"allOf": [{"$ref": "#/$defs/d%d"}, {"$ref": "#/$defs/d%[2]d"}]}`, i+1, i)
	}
	for content, want := range map[string]string{
		doubling + "}}":                 "more than 100000 subschemas",
		"\ufeff" + `{"type": "object"}`: "",
		`{"$schema": "http://json-schema.org/draft-07/schema"}`: "",
		`{"properties": {"next": {"$ref": "#"}}}`:               "",
		"{\n\"type\": \"object\",\n}":                           "line 3",
		`[]`:                                                    "JSON object",
		`{"type": 3}`:                                           "not a JSON Schema",
		`{"$schema": "http://json-schema.org/draft-04/schema#"}`: "not supported",
		`{"$ref": "other.json"}`:                                 "not a usable",
		`{"$ref": "#"}`:                                          "back to itself",
		`{"$defs": {"a": {"$anchor": "x", "allOf": [{"not": {"$ref": "#x"}}]}}}`: "back to itself",
		strings.Repeat(`{"items":`, 70) + "{}" + strings.Repeat("}", 70):         "nested more than 64",
	} {
		_, err := Parse([]byte("verify: {answer_schema: s.json}"), "w.yaml", func(string) ([]byte, error) { return []byte(content), nil }, lenient)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", content, err, want)
		}
	}
	schema := File{Content: `{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}`}
	for instance, valid := range map[string]bool{`{"n": 1}`: true, "\ufeff{\"n\": 1}\r\n": true, `{"n": "1"}`: false, `{}`: false, `{"n": 1} x`: false, ``: false} {
		if err := schema.Validate([]byte(instance)); (err == nil) != valid {
			t.Errorf("Validate(%q) = %v", instance, err)
		}
	}
}
