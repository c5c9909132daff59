package script

import "millrace/schema"

// UsesTimers is false for code that does not compile. See CompileFor for stores.
func UsesTimers(stores any, fn *schema.Function) bool {
	program, err := CompileFor(stores, fn)
	if err != nil {
		return false
	}
	defer program.Close()
	return program.Traits().Timers
}
