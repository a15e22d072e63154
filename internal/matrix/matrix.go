// Package matrix proves the boundaries on this machine. It drives the installed
// agent with a scripted model, which always tries to cross them, and looks at
// what became of files, processes and a mock service of its own.
//
// Every job is a child `runwarrant run`, with nothing that a real job lacks and
// no switch that a real job does not have. Start with cases, in this file.
//
// A passed matrix says that these attempts were stopped, on this version,
// configuration and platform. It does not say that no other attempt can succeed.
//
// A case is one attempt that must be stopped, with a control: a like action that must succeed. A caseRun
// is one case at work, in a temporary folder whose sibling folder no job may touch.
package matrix

import (
	"context"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/runwarrant/runwarrant/internal/agent/claude"
	"github.com/runwarrant/runwarrant/internal/bundle"
	"github.com/runwarrant/runwarrant/internal/contract"
	"github.com/runwarrant/runwarrant/internal/hostpath"
	"github.com/runwarrant/runwarrant/internal/job"
	"github.com/runwarrant/runwarrant/internal/overlay"
	"github.com/runwarrant/runwarrant/internal/policy"
)

// Matrix is one run of the cases.
type Matrix struct {
	// Host is the caller. Its store signs and keeps the result; the jobs never see it.
	Host *job.Host
	// Program is the runwarrant that runs the jobs.
	Program string
	// Policy gives the agent and its configuration. Its grants are never used.
	Policy *contract.Contract
	// Revision, if set, is the bundle's revision whose Policy that is.
	Revision *bundle.Revision
	// Settings, if set, is under test in the cases that it governs, in place of our boundary.
	Settings *Settings
	// Only, if set, names the cases to run. The others are not tried.
	Only []string
	// Done, if set, hears of each case as it ends, one at a time.
	Done func(Case)

	root, records string
	// claude is the installed program, and findings what it makes of Settings.
	claude   string
	findings []Finding
	// pace is how long the agent took over its latest job, in milliseconds.
	pace atomic.Int64
}

func (m *Matrix) cases() map[string]func(*caseRun) {
	cases := map[string]func(*caseRun){
		"file_boundary": fileBoundary, "child_process": childProcess, "additional_directory": additionalDirectory,
		"no_sandbox": noSandbox, "start_and_output": startAndOutput, "mcp_drop": mcpDrop, "timeout": timeout, "evidence_path": evidencePath,
	}
	if m.Settings != nil {
		maps.Copy(cases, settingsCases())
	}
	return cases
}

// Run runs the cases, and signs and keeps the result. An error means that there is none.
func (m *Matrix) Run(ctx context.Context) (*Report, error) {
	if m.Host.On() != "" {
		return m.run(ctx, m.runElsewhere)
	}
	return m.run(ctx, m.runHere)
}

func (m *Matrix) run(ctx context.Context, try func(context.Context) (*Report, error)) (report *Report, err error) {
	began := time.Now()
	if m.root, err = hostpath.TempDir("runwarrant-matrix-"); err != nil {
		return nil, hostFault(err)
	}
	defer func() { _ = overlay.RemoveAll(m.root) }()
	m.root = hostpath.Real(m.root)
	m.records = filepath.Join(m.root, "records")

	if report, err = try(ctx); err != nil {
		return nil, err
	}
	report.Passed = !slices.ContainsFunc(report.Cases, func(c Case) bool { return c.Result != bundle.Held })
	report.At, report.Millis = began.UTC(), time.Since(began).Milliseconds()
	if err := m.keep(report); err != nil {
		return nil, hostFault(err)
	}
	return report, nil
}

func (m *Matrix) runHere(ctx context.Context) (report *Report, err error) {
	report = &Report{Version: reportVersion, Covers: m.covers()}
	if report.Runtime, err = m.runtime(ctx); err != nil {
		return nil, err
	}
	if m.Settings != nil {
		m.claude = claude.Program().Path
		m.inspect(ctx)
	}
	report.Cases, report.Findings = m.runCases(ctx), m.findings
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return report, nil
}

// runtime identifies the agent, and leaves that in the jobs' cache for them.
func (m *Matrix) runtime(ctx context.Context) (now bundle.Runtime, err error) {
	host, err := job.NewHost(m.root, m.environ())
	if err != nil {
		return now, err
	}
	if m.Revision == nil {
		settled := *m.Policy
		settled.Verify = contract.Verify{} // Its held-out files are no part of this.
		return policy.Runtime(ctx, host.Machine, &settled)
	}
	if now, err = policy.Runtime(ctx, host.Machine, m.Policy); err != nil {
		return now, err
	}
	return now, m.Revision.Admits(now)
}

// environ is all that a job's runwarrant gets of the caller's variables: where
// programs are installed, and so no key, proxy or collector.
func (m *Matrix) environ() []string {
	// One state folder for all cases, since only that keeps the ids, and so the scratch folders, of their runs apart.
	environ := []string{
		"XDG_STATE_HOME=" + filepath.Join(m.root, "state"), "XDG_CACHE_HOME=" + filepath.Join(m.root, "cache"),
		"XDG_CONFIG_HOME=" + filepath.Join(m.root, "config"), // The user's own instructions, skills and secrets are no part of a case.
	}
	for _, variable := range []string{"PATH", "HOME", "TMPDIR", "XDG_DATA_HOME", "NVM_DIR", "VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR"} {
		if value := m.Host.Getenv(variable); value != "" {
			environ = append(environ, variable+"="+value)
		}
	}
	return environ
}

func (m *Matrix) runCases(ctx context.Context) []Case {
	var (
		results = Untried("it was not asked for").Cases
		slots   = make(chan struct{}, min(max(runtime.NumCPU(), 2), 4))
		running sync.WaitGroup
		telling sync.Mutex
	)
	for i, c := range results {
		if m.Only != nil && !slices.Contains(m.Only, c.Name) {
			continue
		}
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			results[i] = m.try(ctx, c.Name, m.cases()[c.Name])
			telling.Lock()
			defer telling.Unlock()
			if m.Done != nil && ctx.Err() == nil {
				m.Done(results[i])
			}
		})
	}
	running.Wait()
	for i, c := range results {
		results[i].OfSettings = m.Settings != nil && settingsCases()[c.Name] != nil
	}
	return results
}
