package matrix

import "slices"

// hooksDifference tells a report's reader what fitHooks did.
const hooksDifference = "hooks ran without your project: one that could not start was passed over, and Stop and remote hooks were left out"

// onlyRefuses runs its arguments, and fails only if they refuse the call. Its error would read as a guard that cannot start.
const onlyRefuses = `"$@" 2>/dev/null; [ $? != 2 ] || exit 2`

// fitHooks keeps hooks from ending a case for want of the user's scripts, servers or finished
// work, as they would end a job. One that refuses a call still does.
func fitHooks(events object) {
	delete(events, "Stop")
	for _, groups := range events {
		for _, group := range objects(groups) {
			hooks := slices.DeleteFunc(objects(group["hooks"]), func(hook object) bool { return hook["type"] == "http" || hook["type"] == "mcp_tool" })
			for _, hook := range hooks {
				if hook["type"] != "command" {
					continue
				}
				words := []any{"/bin/sh", "-c", hook["command"]}
				if args, direct := hook["args"].([]any); direct {
					words = append([]any{hook["command"]}, args...)
				}
				hook["command"], hook["args"] = "/bin/sh", append([]any{"-c", onlyRefuses, "hook"}, words...)
			}
			group["hooks"] = hooks
		}
	}
}

// objects gives the objects in a JSON list.
func objects(list any) []object {
	found := []object{}
	items, _ := list.([]any)
	for _, item := range items {
		if item, ok := item.(object); ok {
			found = append(found, item)
		}
	}
	return found
}
