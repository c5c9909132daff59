// Package wire holds the bodies that the REST API and its clients exchange.
package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
)

// Code is one of Couchbase Eventing's error codes, or from 1000 up one of our own.
type Code int

// The codes. SDKs switch on their names, so neither may change.
const (
	NotDeployed        Code = 12
	FunctionNotFound   Code = 13
	UnreadableRequest  Code = 15
	MalformedBody      Code = 16
	SourceIsMetadata   Code = 17
	AlreadyDeployed    Code = 20
	NotBootstrapped    Code = 21
	NotUndeployed      Code = 22
	CompilationFailed  Code = 27
	NameMismatch       Code = 29
	InvalidConfig      Code = 38
	DefinitionTooLarge Code = 39
	BucketMissing      Code = 41
	DebuggerDisabled   Code = 45
	BindingAccess      Code = 49
	SharedSourceWrites Code = 50
	WriteCycle         Code = 51
	CollectionMissing  Code = 56
	Internal           Code = 59
	Forbidden          Code = 60
	Unauthenticated    Code = 61
	MethodNotAllowed   Code = 62
	InvalidRequest     Code = 63
	Paused             Code = 64
	CursorLimit        Code = 65

	RouteNotFound      Code = 1000
	DocumentNotFound   Code = 1001
	RequestTooLarge    Code = 1002
	StoreUnavailable   Code = 1003
	DiskFull           Code = 1007
	Replaying          Code = 1020
	NoReplay           Code = 1021
	BeforeLog          Code = 1022
	DeadLetterNotFound Code = 1040
	TimerNotFound      Code = 1060
	Held               Code = 1080
	NotHeld            Code = 1081
	Stale              Code = 1100
	UserNotFound       Code = 1120
	UserExists         Code = 1121
	Busy               Code = 1122
	NoRunner           Code = 1140
	NoDebugSession     Code = 1141
)

var codes = map[Code]struct {
	name   string
	status int
}{
	NotDeployed:        {"ERR_APP_NOT_DEPLOYED", http.StatusNotAcceptable},
	FunctionNotFound:   {"ERR_APP_NOT_FOUND_TS", http.StatusNotFound},
	UnreadableRequest:  {"ERR_READ_REQ", http.StatusBadRequest},
	MalformedBody:      {"ERR_UNMARSHAL_PLD", http.StatusBadRequest},
	SourceIsMetadata:   {"ERR_SRC_MB_SAME", http.StatusUnprocessableEntity},
	AlreadyDeployed:    {"ERR_APP_ALREADY_DEPLOYED", http.StatusUnprocessableEntity},
	NotBootstrapped:    {"ERR_APP_NOT_BOOTSTRAPPED", http.StatusLocked},
	NotUndeployed:      {"ERR_APP_NOT_UNDEPLOYED", http.StatusUnprocessableEntity},
	CompilationFailed:  {"ERR_HANDLER_COMPILATION", http.StatusUnprocessableEntity},
	NameMismatch:       {"ERR_APPNAME_MISMATCH", http.StatusUnprocessableEntity},
	InvalidConfig:      {"ERR_INVALID_CONFIG", http.StatusBadRequest},
	DefinitionTooLarge: {"ERR_APPCODE_SIZE", http.StatusBadRequest},
	BucketMissing:      {"ERR_BUCKET_MISSING", http.StatusBadRequest},
	BindingAccess:      {"ERR_BUCKET_ACCESS", http.StatusBadRequest},
	SharedSourceWrites: {"ERR_INTER_FUNCTION_RECURSION", http.StatusBadRequest},
	WriteCycle:         {"ERR_INTER_BUCKET_RECURSION", http.StatusBadRequest},
	CollectionMissing:  {"ERR_COLLECTION_MISSING", http.StatusBadRequest},
	Internal:           {"INTERNAL_SERVER_ERROR", http.StatusInternalServerError},
	Forbidden:          {"ERR_FORBIDDEN", http.StatusForbidden},
	Unauthenticated:    {"ERR_UNAUTHENTICATED", http.StatusUnauthorized},
	MethodNotAllowed:   {"ERR_METHOD_NOT_ALLOWED", http.StatusMethodNotAllowed},
	InvalidRequest:     {"ERR_INVALID_REQUEST", http.StatusBadRequest},
	Paused:             {"ERR_APP_PAUSED", http.StatusUnprocessableEntity},
	CursorLimit:        {"ERR_CURSOR_LIMIT_REACHED", http.StatusBadRequest},
	RouteNotFound:      {"ERR_ROUTE_NOT_FOUND", http.StatusNotFound},
	DocumentNotFound:   {"ERR_DOCUMENT_NOT_FOUND", http.StatusNotFound},
	RequestTooLarge:    {"ERR_REQUEST_TOO_LARGE", http.StatusRequestEntityTooLarge},
	StoreUnavailable:   {"ERR_STORE_UNAVAILABLE", http.StatusServiceUnavailable},
	DiskFull:           {"ERR_DISK_FULL", http.StatusInsufficientStorage},
	Replaying:          {"ERR_REPLAY_UNDER_WAY", http.StatusConflict},
	NoReplay:           {"ERR_REPLAY_NOT_FOUND", http.StatusNotFound},
	BeforeLog:          {"ERR_BEFORE_LOG_START", http.StatusUnprocessableEntity},
	DeadLetterNotFound: {"ERR_DEAD_LETTER_NOT_FOUND", http.StatusNotFound},
	Held:               {"ERR_APP_HELD", http.StatusConflict},
	NotHeld:            {"ERR_APP_NOT_HELD", http.StatusConflict},
	Stale:              {"ERR_STALE", http.StatusPreconditionFailed},
	UserNotFound:       {"ERR_USER_NOT_FOUND", http.StatusNotFound},
	UserExists:         {"ERR_USER_EXISTS", http.StatusConflict},
	Busy:               {"ERR_BUSY", http.StatusTooManyRequests},
	DebuggerDisabled:   {"ERR_DEBUGGER_DISABLED", http.StatusBadRequest},
	NoRunner:           {"ERR_NO_RUNNER", http.StatusServiceUnavailable},
	NoDebugSession:     {"ERR_DEBUG_SESSION_NOT_FOUND", http.StatusNotFound},
	TimerNotFound:      {"ERR_TIMER_NOT_FOUND", http.StatusNotFound},
}

// HTTPStatus is the status of a response that carries the code.
func (c Code) HTTPStatus() int { return codes[c].status }

// Error is a refused request, and the body of the response that says so.
type Error struct {
	Name string `json:"name"`
	Code Code   `json:"code"`
	// Description is a string, but a Compilation for CompilationFailed, and the
	// items' results for an import in which none succeeded.
	Description any `json:"description"`
}

// Compilation describes a mistake in a function's code. Line is 0 if it has no place there.
type Compilation struct {
	Success     bool   `json:"compile_success"`
	Description string `json:"description"`
	Line        int    `json:"line_number"`
	Column      int    `json:"column_number"`
	Index       int    `json:"index"`
	Area        string `json:"area"`
	Language    string `json:"language"`
}

// NewError returns an Error with the code's name.
func NewError(code Code, description any) *Error { return &Error{codes[code].name, code, description} }

// Errorf returns an Error whose description is text.
func Errorf(code Code, format string, args ...any) *Error {
	return NewError(code, fmt.Sprintf(format, args...))
}

// HasCode reports whether err is or wraps an Error with the code.
func HasCode(err error, code Code) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Code == code
}

// Compilation returns the description of a CompilationFailed error, also of a decoded one.
func (e *Error) Compilation() (Compilation, bool) {
	var compilation Compilation
	encoded, err := json.Marshal(e.Description)
	ok := e.Code == CompilationFailed && err == nil && json.Unmarshal(encoded, &compilation) == nil
	return compilation, ok
}

func (e *Error) Error() string {
	compilation, ok := e.Compilation()
	switch {
	case !ok:
		return fmt.Sprint(e.Description)
	case compilation.Line == 0:
		return compilation.Description
	}
	return fmt.Sprintf("line %d, column %d: %s", compilation.Line, compilation.Column, compilation.Description)
}
