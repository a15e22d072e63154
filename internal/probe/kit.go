package probe

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/runwarrant/runwarrant/internal/ecosystem"
	"github.com/runwarrant/runwarrant/internal/safetext"
	"github.com/runwarrant/runwarrant/internal/sandbox"
)

const (
	outDir      = ecosystem.ProbeDir + "/out"
	programsDir = ecosystem.ProbeDir + "/programs"
	scriptsDir  = ecosystem.ProbeDir + "/bin"
	// maxMarks bounds what one run may report.
	maxMarks = 16 << 20
)

// keeper runs a test program. If that leaves a mark, it keeps the program with a script that starts it in the same way.
const keeper = `#!/bin/sh
case "$` + ecosystem.ProgramVariable + `:$1" in :PATTERNS) ;; *) exec "$@" ;; esac
export ` + ecosystem.ProgramVariable + `=program$$
"$@"
status=$?
if grep -qs "	program$$	" ` + ecosystem.MarksFile + ` && cp "$1" ` + outDir + `/program$$; then
	shift
	{
		export -p
		for word in "$PWD" ` + programsDir + `/program$$ "$@"; do
			printf 'set -- "$@" '"'%s'\n" "$(printf %s "$word" | sed "s/'/'\\\\''/g")"
		done
	} >` + outDir + `/program$$.start
fi
exit $status
`

// runMounts gives a run what its marks and switches need. Its marks go to the folder out.
func runMounts(out string, on []*site, programs string) []sandbox.Mount {
	switches := " "
	for _, s := range on {
		switches += strconv.Itoa(s.id) + " "
	}
	mounts := []sandbox.Mount{
		{Target: outDir, Source: out, Writable: true},
		{Target: ecosystem.SwitchesFile, Content: []byte(switches)},
	}
	if programs != "" {
		mounts = append(mounts, sandbox.Mount{Target: programsDir, Source: programs})
	}
	return mounts
}

// writeTools puts the keeper and the languages' scripts in a folder, and a program that does nothing in the place of each linter, which
// would only judge the added code.
func writeTools(ecosystems ecosystem.Set, dir string) ([]sandbox.Mount, error) {
	script, bin := filepath.Join(dir, "keep"), filepath.Join(dir, "bin")
	if err := os.Mkdir(bin, 0o755); err != nil {
		return nil, err
	}
	var programs []string
	for _, e := range ecosystems {
		programs = slices.AppendSeq(programs, e.Probing.Programs.All())
		scripts := map[string]string{}
		maps.Copy(scripts, e.Probing.Scripts)
		for linter := range e.Probing.Linters.All() {
			scripts[linter] = ""
		}
		for name, text := range scripts {
			if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+text), 0o755); err != nil {
				return nil, err
			}
		}
	}
	mounts := []sandbox.Mount{{Target: ecosystem.Keeper, Source: script}, {Target: scriptsDir, Source: bin}}
	return mounts, os.WriteFile(script, []byte(strings.Replace(keeper, "PATTERNS", strings.Join(programs, " | :"), 1)), 0o755)
}

// WithoutLinters gives what goes before a check's line, and the mounts, that leave out its linters. It writes in dir.
func WithoutLinters(ecosystems ecosystem.Set, dir string) (start string, _ []sandbox.Mount, _ error) {
	mounts, err := writeTools(ecosystems, dir)
	return skipLinters(ecosystems), mounts, err
}

func skipLinters(ecosystems ecosystem.Set) string {
	start := "PATH=" + scriptsDir + ":$PATH; "
	for _, e := range ecosystems {
		start += e.Probing.SkipLinters
	}
	return start
}

// prepared gives the line that runs a check for probing.
func (c *Change) prepared(line string, focus []ecosystem.Test, stopAtFailure bool) string {
	start := skipLinters(c.ecosystems)
	for _, e := range c.ecosystems {
		if e.Probing.Prepare != nil {
			start += e.Probing.Prepare(focus, stopAtFailure)
		}
	}
	return start + line
}

// restarted gives the line that starts kept programs again, until one fails.
func restarted(programs, arguments []string) string {
	var words, steps []string
	for _, argument := range arguments {
		words = append(words, safetext.ShellWord(argument))
	}
	for _, name := range programs {
		steps = append(steps, fmt.Sprintf(`(set --; . %s/%s.start && cd "$1" && shift && exec "$@" %s)`, programsDir, name, strings.Join(words, " ")))
	}
	return strings.Join(steps, " && ")
}

// reach is what the marks of one run say, by the number of each site.
type reach map[int][]origin

// origin is what ran a site. Any part may be unknown.
type origin struct{ program, unit, test string }

func (r reach) ran(s *site) bool { return len(r[s.id]) > 0 }

// canSwitch reports whether the site ran in such a way that its switch would have changed something.
func (r reach) canSwitch(s *site) bool {
	return r.ran(s) && (s.Switch != ecosystem.Alter || len(r[-s.id]) > 0)
}

// readMarks reads what code under test wrote, and so trusts nothing of its form.
func readMarks(out string) (_ reach, complete bool) {
	const mostOrigins = 200
	text, marks := ecosystem.ReadStart(os.DirFS(out), "marks", maxMarks), reach{}
	for line := range strings.Lines(string(text)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		id, err := strconv.Atoi(fields[0])
		if err != nil || len(fields) != 4 {
			return nil, false
		}
		from := origin{program: fields[1], unit: fields[2], test: fields[3]}
		isNewUnit := !slices.ContainsFunc(marks[id], func(o origin) bool { return o.program == from.program && o.unit == from.unit })
		if isNewUnit || len(marks[id]) < mostOrigins && !slices.Contains(marks[id], from) {
			marks[id] = append(marks[id], from)
		}
	}
	return marks, len(text) < maxMarks
}

// programsOf gives the kept programs that ran these sites, or none if anything else ran one of them.
func (r reach) programsOf(sites []*site, out string) (programs []string) {
	const programName ecosystem.Pattern = `^program\d+$`
	for _, s := range sites {
		for _, from := range r[s.id] {
			if slices.Contains(programs, from.program) {
				continue
			}
			if !programName.In(from.program) || ecosystem.ReadStart(os.DirFS(out), from.program+".start", 1) == nil {
				return nil
			}
			programs = append(programs, from.program)
		}
	}
	return programs
}
