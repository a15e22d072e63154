// Package verify judges a frozen change against its contract. It shares nothing with the agent, and takes
// nothing that the agent says as evidence.
//
// # Method
//
// A change can pass a check by mending the code or by weakening the check. To tell which, the change is split
// into code and tests (with the scripts and settings that run them, the machinery), and the two are crossed:
//
//	            old tests                     new tests
//	old code    the baseline                  shows the bug, for red_green
//	new code    shows nothing was weakened    the check itself
//
// A Cell is one place in that table, and an Observation is how one run of a check on it ended. Cells that
// would hold the same files are run once, and runs of one tree share what they compile.
//
// Observing is apart from judging. The Lab alone touches layers, sandboxes and the cache. A rule reads the facts
// of one check, asks the Lab for more observations if it needs them, and returns findings. It changes nothing and
// reads no clock, so a table of observations is all it takes to test one. judgeCheck, in rules.go, gives their order.
//
// The rules that need no run (scope, secrets, artifacts) are plain functions of the change.
//
// Once the checks have passed, doubts.go gathers what they do not hold: by reading, by comparing, and by running,
// for which package probe uses the Lab. Only the probes go by the clock, since they have a budget.
// For a change that edits no test, they start beside the checks: see doubts_early.go.
//
// Code under test can still forge its runner's report from inside the process.
//
// Start with New and Judge.
package verify
