// Package early does what cannot wait for main. It imports only spawn, so Go sets it
// up ahead of the packages that take a millisecond between them.
package early

import (
	"os"

	"github.com/runwarrant/runwarrant/internal/sandbox/spawn"
)

// Discard ends the sandbox that was begun here, if no command took it.
var Discard = func() {}

func init() {
	growStack(0)
	// The launch is most of exec's time, so it does not wait for the command line to be read.
	if len(os.Args) > 1 && os.Args[1] == "exec" {
		Discard = spawn.Prepare()
	}
}

// growStack has the first goroutine's stack moved once, while it is all but empty.
//
//go:noinline
func growStack(i int) byte {
	var room [20 << 10]byte
	return room[i]
}
