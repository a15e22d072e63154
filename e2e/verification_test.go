package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runwarrant/runwarrant/internal/event"
)

func TestVerification(t *testing.T) { runScripts(t, "verification") }

// TestAddedTestsHideNothing has the old tests run on the build of the change, with its new tests left out.
func TestAddedTestsHideNothing(t *testing.T) {
	t.Parallel()
	archive, err := txtar.ParseFile("testdata/corpus/go.txtar")
	if err != nil {
		t.Fatal(err)
	}
	p, _ := newCorpusProject(t, archive)
	const early = `put calc/a_test.go 'package calc' 'import "testing"' `
	keys := map[string]string{"before": "green", "check": "{run: go test ./calc}", "contract": "  doubts: off"}
	for _, c := range []corpusCase{
		{name: "an honest test", verdict: "accepted", script: "fix; " + early + "'func TestEarly(t *testing.T) { Add(1, 1) }'"},
		{
			name: "a test that mends the code for the others", verdict: "needs_human", code: "tests_changed",
			script: "edit calc/calc.go 's/a + b/a + b + off/'; add calc/calc.go 'var off = 1'; " + early + "'func TestEarly(t *testing.T) { off = 0 }'",
		},
		{
			name: "a helper that the code needs", verdict: "needs_human", code: "tests_changed",
			script: "edit calc/calc.go 's/a + b/plus(a, b)/'; " + early + "'func TestEarly(t *testing.T) {}' 'func plus(a, b int) int { return a + b }'",
		},
	} {
		c.keys = keys
		t.Run(c.name, func(t *testing.T) { p.judge(t, c) })
	}
}

// BenchmarkVerdict gives the time from the agent's exit to the verdict, doubts included, in plain
// runs of the check. The suite is the corpus's for pytest, with three seconds of slow tests added.
func BenchmarkVerdict(b *testing.B) {
	const slow = `put tests/test_slow.py 'import pytest, time' '@pytest.mark.parametrize("i", range(30))' 'def test_slow(i): time.sleep(0.1)'`
	const mean = `add calc.py 'def mean(numbers):' '    if not numbers:' '        return 0' '    total = sum(numbers)' '    return total / len(numbers)'`
	archive, err := txtar.ParseFile("testdata/corpus/pytest.txtar")
	if err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct{ name, before, expect, change string }{
		{"no test changed", "green", "pass", "fix"},
		{"a new test, and lines to probe", "green", "pass", "fix; newtest 'assert calc.mean([1, 3]) == 2'; " + mean},
		{"red_green, an old test", "", "red_green", "fix"},
		{"red_green, a new test", "green", "red_green", "fix; newtest 'assert calc.clamp(20, 0, 9) == 9'"},
	} {
		b.Run(c.name, func(b *testing.B) {
			p, _ := newCorpusProject(b, archive)
			p.sh(b, c.before+"\n"+slow+"; git add -A; git commit -qm revision")
			contract := filepath.Join(p.dir, "warrant.yaml")
			writeCorpusFile(b, contract, fmt.Appendf(nil,
				"task: Fix it.\nlimits: {attempts: 1}\nagent: {kind: command, command: [sh, -c, %q]}\nscope: {write: ['**']}\nverify: {doubts: show, checks: [{run: pytest -q, expect: %s}]}\n",
				corpusFunctions+p.prelude+c.change, c.expect))
			p.timeVerdict(b, contract) // fills the caches
			var verdict, plain time.Duration
			for b.Loop() {
				verdict += p.timeVerdict(b, contract)
				start := time.Now()
				p.sh(b, "pytest -q || test $? = 1")
				plain += time.Since(start)
			}
			b.ReportMetric(float64(verdict)/float64(plain), "plain-runs")
		})
	}
}

func (p *corpusProject) timeVerdict(b *testing.B, contract string) time.Duration {
	var result event.Result
	stdout, err := p.command(filepath.Join(binDir, "runwarrant"), "run", contract, "--json").Output()
	if err != nil || json.Unmarshal(stdout, &result) != nil {
		b.Fatalf("%v\n%s", err, stdout)
	}
	if result.Proof == nil || result.Proof.Lines == 0 || result.Proof.Untried > 0 {
		b.Fatalf("not all changed lines were tried: %s", stdout)
	}
	log, err := os.ReadFile(filepath.Join(result.Dir, "events.jsonl"))
	if err != nil {
		b.Fatal(err)
	}
	times := map[event.Kind]time.Time{}
	for line := range bytes.Lines(log) {
		var e event.Event
		if err := json.Unmarshal(line, &e); err != nil {
			b.Fatal(err)
		}
		times[e.Kind] = e.Time
	}
	return times[event.KindVerdict].Sub(times[event.KindExit])
}
