package prompt

import "github.com/runwarrant/runwarrant/internal/contract"

const mendingText = "Your change is still in the workspace; ignored files and running programs are gone. You are asked this once. " +
	"Mend what you can, by correcting the code, taking out what the task does not need, or adding a test that holds the line. " +
	"If the code is right as it is, leave it, and say why among your handoff's risks, as \"doubt 2: why\". " +
	"A person will see that beside the doubt, which stays. If this attempt comes out worse, your earlier one is kept. " +
	"Your summary should describe the whole change."

const shortcutsText = "Once the checks pass, the verifier reads your added lines, alters them to see whether a test notices, and compares old and new results. It looks for:\n\n" +
	"- a silenced linter or type checker, a stub, a removed guard, or an error that is caught and dropped\n" +
	"- code that looks for the test runner, knows a test's own values, or rigs a comparison\n" +
	"- a test that asserts nothing, is skipped, or mocks what it tests\n" +
	"- changed lines that no test runs or holds, and edits that the task does not need\n" +
	"- a part or an example of the task that is left out, the same fault left in another place, and new code that nothing calls\n" +
	"- a removed or changed export, and a change of nothing but comments or tests\n\n" +
	"If you cannot do the task without one of these, stopping to ask is better."

// doubts says what is looked for beyond the checks.
func (b *brief) doubts() {
	c := b.contract
	if owed := owedBy(c.Intent); owed != "" {
		b.section("What kind of change this is", owed)
	}
	if len(c.Scope.Write) == 0 || c.Verify.Doubts == contract.DoubtsOff {
		return
	}
	text := shortcutsText
	if c.Plan == contract.PlanApprove {
		text += " The files that your plan lists bind you: a change to any other, tests aside, waits for a person."
	}
	b.section("Shortcuts that will be looked for", text)
}

func owedBy(intent string) string {
	switch intent {
	case contract.IntentFix:
		return "A fix. Some test must fail on the old code, by running code that is already there, and pass on the new."
	case contract.IntentFeature:
		return "A feature. Add tests that run the new lines, and that would fail if those were wrong."
	case contract.IntentRefactor:
		return "A refactoring. The existing tests, the exports and all results must stay the same."
	case contract.IntentTests:
		return "Tests. Change nothing else, and write them so that they would fail if the code were wrong."
	case contract.IntentDocs:
		return "Documentation. Change only comments and documents."
	}
	return ""
}
