// Package version names this build of millrace.
package version

import "runtime/debug"

// Name is the module's version, which the go command takes from the checkout's tag or commit.
func Name() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		return build.Main.Version
	}
	return "(devel)"
}
