package schema

import (
	"errors"
	"maps"
	"math"
)

// MaxDefinitionBytes keeps a function's record inside one NATS message.
const MaxDefinitionBytes = 768 << 10

// ServerConfig holds the settings that apply to every function, and under scopesKey those that
// function scopes have in their place. Like Settings, it keeps unknown keys, and its zero value has the defaults.
type ServerConfig map[string]any

const scopesKey = "millrace_scopes"

var serverRules = rules{
	"enable_curl":                 boolean(true),
	"disable_curl_binding":        boolean(false),
	"allow_interbucket_recursion": boolean(false),
	"enable_debugger":             boolean(false),
	"cursor_limit":                {check: between(1, 20)},
	"function_size":               integer(MaxDefinitionBytes, 1, math.MaxInt32),
	"ram_quota":                   integer(256, 1, math.MaxInt32),
}

// layers returns copies of the global settings and of the table of scopes.
func (c ServerConfig) layers() (global ServerConfig, scopes map[string]any) {
	global, scopes = ServerConfig{}, map[string]any{}
	maps.Copy(global, c)
	stored, found := c[scopesKey].(map[string]any)
	maps.Copy(scopes, stored)
	delete(global, scopesKey)
	if !found {
		// A record without the table is from when these had no effect, and they must not gain one.
		for _, name := range []string{"cursor_limit", "function_size", "disable_curl_binding"} {
			delete(global, name)
		}
	}
	return global, scopes
}

func (s FunctionScope) configKey() string {
	if s.Scope == "" {
		s.Scope = Wildcard
	}
	return s.Bucket + "/" + s.Scope
}

// For returns the settings of a scope's functions: its own, over its bucket's, over the global ones.
func (c ServerConfig) For(scope FunctionScope) ServerConfig {
	config, scopes := c.layers()
	for _, layer := range []FunctionScope{{scope.Bucket, Wildcard}, scope} {
		own, _ := scopes[layer.configKey()].(map[string]any)
		maps.Copy(config, own)
	}
	return config
}

// With returns c with checked changes merged into a scope's own settings. Null takes one out.
func (c ServerConfig) With(scope FunctionScope, changes map[string]any) (ServerConfig, error) {
	if _, given := changes[scopesKey]; given {
		return nil, errors.New(scopesKey + " is not a setting: name a scope in the URL")
	}
	if _, err := serverRules.normalize("", changes); err != nil {
		return nil, err
	}
	next, scopes := c.layers()
	own := map[string]any(next)
	if !scope.Global() {
		stored, _ := scopes[scope.configKey()].(map[string]any)
		own = map[string]any{}
		maps.Copy(own, stored)
		scopes[scope.configKey()] = own
	}
	maps.Copy(own, changes)
	maps.DeleteFunc(own, func(_ string, value any) bool { return value == nil })
	next[scopesKey] = scopes
	return next, nil
}

// Without returns c without a scope's own settings.
func (c ServerConfig) Without(scope FunctionScope) ServerConfig {
	next, scopes := c.layers()
	delete(scopes, scope.configKey())
	next[scopesKey] = scopes
	return next
}

// The rest are for what For returns.

// Normalized returns a checked copy with every default filled in. Null means absent.
func (c ServerConfig) Normalized() (ServerConfig, error) { return serverRules.normalize("", c) }

// CurlDisabled reports whether every call of curl must throw.
func (c ServerConfig) CurlDisabled() bool { return c["enable_curl"] == false }

// DebuggerEnabled reports whether functions may be debugged.
func (c ServerConfig) DebuggerEnabled() bool { return c["enable_debugger"] == true }

// Forbids reports whether the function may not run, because of its URL bindings.
func (c ServerConfig) Forbids(fn *Function) bool {
	return c["disable_curl_binding"] == true && len(fn.Config.URLs) > 0
}

// AllowsRecursion reports whether functions may be started that could trigger each other for ever.
func (c ServerConfig) AllowsRecursion() bool { return c["allow_interbucket_recursion"] == true }

// CursorLimit is how many cursor-aware functions may listen to one keyspace.
func (c ServerConfig) CursorLimit() int { return c.limit("cursor_limit") }

// FunctionSize is how many bytes a function's code may have once it is compressed.
func (c ServerConfig) FunctionSize() int { return c.limit("function_size") }

func (c ServerConfig) limit(name string) int {
	if limit, set := c[name].(float64); set {
		return int(limit)
	}
	return math.MaxInt
}
