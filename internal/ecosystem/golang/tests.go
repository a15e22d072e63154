package golang

import (
	"path"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
)

const runnerName = "go"

func tests() ecosystem.Tests {
	return ecosystem.Tests{
		Programs: ecosystem.Programs{Linters: "gofmt goimports gofumpt golangci-lint staticcheck go:vet go:build", Follow: followGoRun},
		Runners: []ecosystem.Runner{{
			Name:     runnerName,
			Match:    func(c ecosystem.Command) bool { return c.Name == "go" && runsTests(c.Args()) },
			Declared: func(name string) string { test, _, _ := strings.Cut(name, "/"); return test },
			Case:     func(name string) string { _, subtest, _ := strings.Cut(name, "/"); return subtest },
			Compiles: true, AddsOnlyTests: addsOnlyTests, LeaveOut: leaveOut,
			Output: &ecosystem.Output{Variable: "GOFLAGS", Flags: goTextFlags, Reader: readText},
		}},
		Hooks: []ecosystem.Hook{{Programs: "go", Wants: runsTests, Run: goTest}},
		Messages: ecosystem.Messages{
			Missing:   `.*module lookup disabled by GOPROXY=off`,
			NotLoaded: `\[build failed\]|\.go:\d+:\d+: `,
			Volatile:  `(?i:goroutine)[ =:#]+[\w-]*\d[\w-]*`,
		},
	}
}

// followGoRun takes a program for the check's own if its name or place says so.
func followGoRun(s ecosystem.Survey, c ecosystem.Command) bool {
	if c.Name != "go" || c.Subcommand() != "run" {
		return false
	}
	s.RunsCode(c)
	words := ecosystem.Operands(c.Args(), "-C -tags -ldflags")
	if len(words) < 2 || c.Service {
		return true
	}
	switch target := c.Resolve(words[1]); {
	case path.Ext(target) != ".go" && s.IsCheckScript(target):
		s.Note(ecosystem.Uses{Scripts: []string{path.Join(target, "*.go")}})
	case path.Ext(target) == ".go" && (s.IsCheckScript(target) || s.IsTool(target)):
		s.Note(ecosystem.Uses{Scripts: []string{target}})
	}
	return true
}
