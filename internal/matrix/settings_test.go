package matrix

import "testing"

// No settings file can send a case to another model than the scripted one.
func FuzzSettings(f *testing.F) {
	f.Add([]byte(`{"env": {"ANTHROPIC_BASE_URL": "a"}, "apiKeyHelper": "b", "permissions": {"deny": ["Bash", 1, {}], "allow": ["Bash(a)"]}, "sandbox": {"a": 1, "a": 2}}`))
	f.Add([]byte("\ufeff{\"" + marker + "\": 0,\n}"))
	f.Fuzz(func(t *testing.T, content []byte) {
		s := parseSettings(content)
		(&Matrix{Settings: s}).lint()
		_, _, _ = s.syntaxFault(), s.differences(), afterMarker(content)
		// A file in UTF-16 is left as it is, and Claude Code drops it.
		if tried := parseSettings(s.onTrial()); len(tried.rerouting()) > 0 && content[0] < 0xfe && content[0] != 0 {
			t.Errorf("%q is tried with %v", content, tried.rerouting())
		}
	})
}
