package detect

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/textmatch"
)

// Render writes the draft as a contract for a person to read and edit.
func (d *Draft) Render() []byte {
	var out []byte
	add := func(format string, args ...any) { out = fmt.Appendf(out, format+"\n", args...) }
	add("# What a coding agent may do here, and what done means. `runwarrant check` explains it.")
	add("# Start a job with: runwarrant run --task \"...\"")
	if d.Agent != "" {
		add("agent: {kind: %s}", d.Agent)
	}
	add("scope:")
	add(`  write: ["**"]  # narrow this to what the job needs, as in [src, tests]`)
	if len(d.Setup) > 0 {
		add("setup:  # prepares a fresh clone, with no agent; cached until a file that it read changes")
		add("  run: %s", scalar(strings.Join(d.Setup, " && ")))
	}
	if len(d.Network) > 0 {
		add("  # A job that needs a new dependency gets these hosts too with: runwarrant run --add-deps")
		add("  network: [%s]", strings.Join(d.Network, ", "))
	}
	if len(d.Include)+len(d.Hide) > 0 {
		add("# sandbox:")
	}
	if len(d.Include) > 0 {
		add("#   include: %s  # ignored files; the agent and the checks would get copies", List(d.Include))
	}
	if len(d.Hide) > 0 {
		add("#   hide: %s  # tracked files that look like credentials; the job would have no git history", List(d.Hide))
	}
	if d.Database != "" {
		add("services:  # started afresh for the agent and for each check")
		add("  db:\n    ready: tcp://localhost:5432\n    run: |")
		for line := range strings.Lines(d.Database) {
			out = append(out, "      "+line...)
		}
	}
	add("verify:\n  checks:  # each runs on a fresh copy of the revision plus the change, with no network")
	hinted := false
	for _, check := range d.Checks {
		command := scalar(check.Commands[0])
		if d.LeavesOut(check) {
			add("    # - {name: %s, run: %s}  # left out: it fails already", check.Name, strconv.Quote(check.Commands[0]))
			continue
		}
		add("    - name: %s\n      run: %s", check.Name, command)
		if check.IsTests && !hinted {
			hinted = true
			add("      # expect: red_green  # for a bug fix: some test must fail before it and pass after")
		}
		if check.IsTests && check.Fails && !check.WantsIgnored {
			add("      # old_failures: allow  # it fails already; this tolerates just the tests that do")
		}
	}
	return out
}

// LeavesOut reports whether a check stands in the contract only as a comment.
func (d *Draft) LeavesOut(check Check) bool { return check.Fails && !check.IsTests && d.hasTests() }

// List writes paths as a YAML list on one line.
func List(paths []string) string {
	plain := regexp.MustCompile(`^[\w.][\w./-]*$`)
	items := make([]string, len(paths))
	for i, path := range paths {
		items[i] = path
		if !plain.MatchString(path) || strings.EqualFold(path, "null") {
			items[i] = strconv.Quote(path)
		}
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// scalar quotes what YAML would not read back as the same string.
func scalar(text string) string {
	plain := regexp.MustCompile(`^[A-Za-z.(][ -~]* [ -~]*[!-9;-~]$|^\./[\w./-]+$|^make$`)
	if plain.MatchString(text) && !textmatch.ContainsAny(text, ": ", " #") {
		return text
	}
	return strconv.Quote(text)
}
