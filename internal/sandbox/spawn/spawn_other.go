//go:build !linux

package spawn

// Prepare has nothing to start on this system.
func Prepare() (discard func()) { return func() {} }
