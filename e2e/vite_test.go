package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/runwarrant/runwarrant/internal/event"
)

// Vite 6 loads no file from outside the project, and our reporter lies there.
func TestVitestOnVite6(t *testing.T) {
	t.Parallel()
	p, _ := newCorpusProject(t, txtar.Parse([]byte(`
-- warrant.yaml --
scope: {write: ['**']}
verify: {checks: [{run: vitest run --globals}]}
-- a.test.js --
test('old', () => expect(1 + 1).toBe(2));
`)))
	p.env[0] = strings.Replace(p.env[0], "PATH=", "PATH="+filepath.Join(os.Getenv("RUNWARRANT_TOOLS"), "vite6/node_modules/.bin")+":", 1)
	p.sh(t, `vitest --version | grep vitest/3; echo "test('new', () => expect(2 + 2).toBe(4));" >>a.test.js; git commit -qam change`)

	stdout, _ := p.command(filepath.Join(binDir, "runwarrant"), "verify", "--head", "HEAD", "--base", "HEAD~", "--json").Output()
	var result event.Result
	if err := json.Unmarshal(stdout, &result); err != nil || !result.Accepted {
		t.Fatalf("not accepted (%v): %s", err, stdout)
	}
	if tests := result.Checks[0].Tests; tests == nil || tests.Passed != 2 {
		t.Errorf("want two passed tests in %s", stdout)
	}
}
