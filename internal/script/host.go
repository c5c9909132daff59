// Package script runs a function's JavaScript. It is the only package tree that
// knows the engine, goja. docs/handlers.md describes what a handler sees.
package script

import (
	"errors"
	"fmt"
)

// Host is the world outside one Runtime. An error that one of its parts does not
// name as catchable ends the invocation, cannot be caught, and is returned by Run.
type Host interface {
	DocumentHost
	WebHost
	QueryHost
	TimerHost
	// Log receives log's arguments as Couchbase prints them, without time and
	// level. text is valid only during the call.
	Log(text []byte)
}

// ErrTimeout means that an invocation ran past execution_timeout.
var ErrTimeout = errors.New("function execution timed out")

// CompileError is a mistake in a function's code. Line and Column count from 1
// and Index from 0, in characters of the code. Line is 0 when the mistake has no
// place there, as for a constant or a header; Message then says where it is.
type CompileError struct {
	Message             string
	Line, Column, Index int
}

func (e *CompileError) Error() string { return withPlace(e.Message, e.Line, e.Column) }

// Exception is a failure of the handler itself. Line and Column count from 1 in
// the function's code, and are 0 when none of that code was running.
type Exception struct {
	Message, Stack, SourceLine string
	Line, Column               int
}

func (e *Exception) Error() string { return withPlace(e.Message, e.Line, e.Column) }

func withPlace(message string, line, column int) string {
	if line == 0 {
		return message
	}
	return fmt.Sprintf("line %d, column %d: %s", line, column, message)
}
