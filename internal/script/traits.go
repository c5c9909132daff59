package script

import "millrace/schema"

// TraitsOf is CompileFor for a caller that runs nothing.
func TraitsOf(stores any, fn *schema.Function) (Traits, error) {
	program, err := CompileFor(stores, fn)
	if err != nil {
		return Traits{}, err
	}
	defer program.Close()
	return program.Traits(), nil
}

// UsesTimers is false for code that does not compile.
func UsesTimers(stores any, fn *schema.Function) bool {
	traits, err := TraitsOf(stores, fn)
	return err == nil && traits.Timers
}
