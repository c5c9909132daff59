package schema

import "math"

// ServerConfig holds the settings that apply to every function. Like Settings, it
// keeps unknown keys, and its zero value has Couchbase's defaults.
type ServerConfig map[string]any

var serverRules = rules{
	"enable_curl":                 boolean(true),
	"allow_interbucket_recursion": boolean(false),
	"enable_debugger":             boolean(false),
	"cursor_limit":                integer(5, 1, 20),
	"ram_quota":                   integer(256, 1, math.MaxInt32),
}

// Normalized returns a checked copy with every default filled in. Null means absent.
func (c ServerConfig) Normalized() (ServerConfig, error) { return serverRules.normalize("", c) }

// CurlDisabled reports whether every call of curl must throw.
func (c ServerConfig) CurlDisabled() bool { return c["enable_curl"] == false }

// AllowsRecursion reports whether functions may be started that could trigger each other for ever.
func (c ServerConfig) AllowsRecursion() bool { return c["allow_interbucket_recursion"] == true }
