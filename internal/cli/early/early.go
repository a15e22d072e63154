// Package early begins exec's sandbox before main. The program starts twice in a launch, the
// second time as the sandbox's init, and this lets the two starts overlap.
//
// Go sets a package up as soon as all that it imports is. So this one must import next to
// nothing, to come ahead of the libraries that take a millisecond between them.
package early

import (
	"os"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

// Discard ends the sandbox that was begun here, if no command took it.
var Discard = func() {}

func init() {
	if len(os.Args) > 1 && os.Args[1] == "exec" {
		Discard = spawn.Prepare()
	}
}
