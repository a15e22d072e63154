package event

// The codes that machinesCodes explains.
const (
	CodeUnreachable        Code = "unreachable"
	CodeMachineChanged     Code = "machine_changed"
	CodeConnectionLost     Code = "connection_lost"
	CodeBadReturn          Code = "bad_return"
	CodeOwnMachineRequired Code = "own_machine_required"
	CodeOwnMachine         Code = "own_machine"
	CodeSharedMachine      Code = "shared_machine"
)

func machinesCodes() subject {
	return subject{"Other machines", []meaning{
		{CodeUnreachable, asNotStarted | asUnanswered | asUnverified, "The machine that `--on` names cannot be reached, or cannot be given a matching runwarrant."},
		{CodeMachineChanged, asNotStarted | asUnanswered | asUnverified, "That machine signs with another key than at first use. Nothing was sent to it."},
		{CodeConnectionLost, asUnanswered, "The connection broke and could not be made again. The work is on that machine, and `resume` takes it up."},
		{CodeBadReturn, asUnverified, "What came back is not the run that was sent, as that machine signed it. None of it is kept."},
		{CodeOwnMachineRequired, asNotStarted, "`risk.machine` is `own`, and the high-risk job would share the caller's kernel."},
		{CodeOwnMachine, asNote, "A high-risk job ran on another kernel than the caller's, with no other job sent there meanwhile."},
		{CodeSharedMachine, asNote, "A high-risk job shared the caller's kernel."},
	}}
}
