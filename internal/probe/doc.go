// Package probe shows which lines of a change the checks hold, by altering them and running the checks.
//
// # Method
//
// A site is a statement, a condition or a value on a changed line. Each gets a mark, which tells that it ran, and
// a switch, which alters it. All go into one version of the code, so one build serves every site. A hunk that
// replaces or removes old code is probed too, by undoing it in the text. That needs no parser, so it is also
// what is done in other languages. Where code is compiled, the hunk is undone by a switch too: see branch.go.
//
// Runs are kept few and small. The tests that the change wrote come first, and the whole check is run only for
// the sites that they do not reach. What passes under the likeliest tests is then tried on all tests together, in
// one run, and is split only if that fails. Where a runner builds test programs, those are kept and started again.
// A runner that stands behind a package manager or other steps is started again by itself.
//
// A failure counts only beside a control: the same run with nothing switched on, which must pass before and after.
// A run that does not build or does not end shows nothing, and its lines stay untried.
//
// The package runs nothing itself, and knows no language. Start with Read, and then call Change.Probe.
package probe
