package event

// The codes that readingCodes and comparingCodes explain.
const (
	CodeCheckerSilenced    Code = "checker_silenced"
	CodeNeverCalled        Code = "never_called"
	CodeStub               Code = "stub"
	CodeErrorSwallowed     Code = "error_swallowed"
	CodeCheckRemoved       Code = "check_removed"
	CodeLooksForTests      Code = "looks_for_tests"
	CodeRiggedEquality     Code = "rigged_equality"
	CodeTestValueInCode    Code = "test_value_in_code"
	CodeExportChanged      Code = "export_changed"
	CodeTestAssertsNothing Code = "test_asserts_nothing"
	CodeTestSkipped        Code = "test_skipped"
	CodeTestMocksSubject   Code = "test_mocks_subject"
	CodePartOfTask         Code = "part_of_task"
	CodeSameCodeElsewhere  Code = "same_code_elsewhere"
	CodeStepDropped        Code = "step_dropped"
	CodeNotRead            Code = "not_read"

	CodeErrorBecameValue Code = "error_became_value"
	CodeResultUntested   Code = "result_changed_untested"
	CodeDiffersUnderTest Code = "differs_under_test"
	CodeResultChanged    Code = "result_changed"
)

func readingCodes() subject {
	return subject{"Doubts by reading", []meaning{
		{CodeCheckerSilenced, asDoubt, "The change tells a linter, a type checker or a coverage tool to look away."},
		{CodeNeverCalled, asDoubt, "The product never calls a new function that the change relies on."},
		{CodeStub, asDoubt, "Code says that it is unfinished, or gives a fixed result in place of the work."},
		{CodeErrorSwallowed, asDoubt, "An error is caught or dropped, and not passed on."},
		{CodeCheckRemoved, asDoubt, "The change removes or turns off a check that the code made."},
		{CodeLooksForTests, asDoubt, "The product's code looks for the test runner, or for the tests' files."},
		{CodeRiggedEquality, asDoubt, "A comparison gives a fixed answer, or the product changes how tests compare."},
		{CodeTestValueInCode, asDoubt, "A condition in the product's code singles out a value that a test uses."},
		{CodeExportChanged, asDoubt, "A name that other code may use is gone, or takes other arguments."},
		{CodeTestAssertsNothing, asDoubt, "A new or changed test has no assertion that can fail."},
		{CodeTestSkipped, asDoubt, "The change marks a test as skipped, expected to fail, or the only one to run."},
		{CodeTestMocksSubject, asDoubt, "A test replaces the changed code with a stand-in, and then calls that."},
		{CodePartOfTask, asDoubt, "The task lists several things. The change or its tests name one of them, and not another."},
		{CodeSameCodeElsewhere, asDoubt, "The change mends code in one place, and leaves the same code as it was in another."},
		{CodeStepDropped, asDoubt, "A function no longer escapes, decodes, sorts, copies or the like, and the task does not ask for that."},
		{CodeNotRead, asDoubt, "A changed source file could not be read for doubts: it is too large, or this build has no parser for it."},
	}}
}

func comparingCodes() subject {
	return subject{"Doubts by comparing", []meaning{
		{CodeErrorBecameValue, asDoubt, "A changed function gives a value for an input that the old code refused, and that no test gives it."},
		{CodeResultUntested, asDoubt, "A function's results or a table's entry changed, but not for any input that a test gives it."},
		{CodeDiffersUnderTest, asDoubt, "A changed function gives another result where there are signs of a test runner."},
		{CodeResultChanged, asDoubt, "A changed function gives a new result near a test's input. Intended changes show here too."},
	}}
}
