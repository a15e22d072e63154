package event

// The codes that intentCodes explains.
const (
	CodeIntentUnmet     Code = "intent_unmet"
	CodeOnlyComments    Code = "only_comments"
	CodeOnlyTests       Code = "only_tests"
	CodeOutsidePlan     Code = "outside_plan"
	CodeAttemptSetAside Code = "attempt_set_aside"
	CodeBlindTestFailed Code = "blind_test_failed"
	CodeBlindUnwritten  Code = "blind_tests_unwritten"
	CodeNoBlindTest     Code = "no_blind_test"
	CodeBlindTests      Code = "blind_tests"
)

func intentCodes() subject {
	return subject{"Intent, mending and blind tests", []meaning{
		{CodeIntentUnmet, asDoubt, "The change does not show what its `intent` owes. It is grave."},
		{CodeOnlyComments, asDoubt, "Nothing of the code changed but comments and layout, and the task does not ask for that. If it does in other words, say `--intent docs`."},
		{CodeOnlyTests, asDoubt, "Only tests changed, and the task does not speak of tests. If they are what you want, say `--intent tests`."},
		{CodeOutsidePlan, asDoubt, "The approved plan lists files, and not this one. It is grave."},
		{CodeAttemptSetAside, asNote, "The attempt that was to mend the doubts came out worse, so the run keeps the one before it."},
		{CodeBlindTestFailed, asNeedsHuman, "A test that was written from the task, without sight of the change, fails on it. The test may be wrong."},
		{CodeBlindUnwritten, asNeedsHuman, "The agent that was to write blind tests failed, or passed a limit."},
		{CodeNoBlindTest, asGap, "Blind tests were asked for, and none counts."},
		{CodeBlindTests, asNote, "What became of the blind tests: those that passed, and those that do not count."},
	}}
}
