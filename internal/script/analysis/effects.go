package analysis

import (
	"slices"

	"github.com/dop251/goja/ast"
)

var (
	globalsThatCallOut = []string{"curl", "N1QL", "N1qlQuery"}
	methodsThatCallOut = []string{"curl", "n1qlQuery", "analyticsQuery", "searchQuery"}
	timerFunctions     = []string{"createTimer", "cancelTimer"}
)

func (s *Script) hidesUses() bool { return s.hazards&(reachesGlobals|callsComputed) != 0 }

// BindingAccess returns what the script may do with the documents behind an alias.
func (s *Script) BindingAccess(alias string) (access Access) {
	if s.hidesUses() {
		return everything
	}
	calls, _ := s.methodCalls()
	for _, use := range s.uses[alias] {
		if document := use.member(); document != nil && !document.isCalled() {
			access = access.with(document.access())
			continue
		}
		effect, isAccessor := accessors[calls[use.parent]]
		if !isAccessor || use.parent.node.(*ast.CallExpression).ArgumentList[0] != use.node {
			return everything
		}
		// The outcome of any other write tells what the document was like.
		if effect != (Access{}) && calls[use.parent] != "upsert" && !use.parent.isDiscarded() {
			effect.Reads = true
		}
		access = access.with(effect)
	}
	return access
}

// accessors are the methods of couchbase that take a binding first, and keep no hold of it.
var accessors = map[string]Access{
	"bindingDetails": {}, "get": reading, "lookupIn": reading, "delete": deleting,
	"upsert": writing, "insert": writing, "replace": writing, "mutateIn": writing,
	"touch": writing, "increment": writing, "decrement": writing,
}

// methodCalls names the method in each call of the form couchbase.name(...). It finds
// none if the script might replace a method, or call an accessor in another way.
func (s *Script) methodCalls() (calls map[*place]string, ok bool) {
	if s.hidesUses() || s.hazards&reachesPrototypes != 0 || slices.Contains(s.bindings, "couchbase") {
		return nil, false
	}
	calls = map[*place]string{}
	for _, use := range s.uses["couchbase"] {
		member := use.member()
		if member == nil || member.access() != reading {
			return nil, false
		}
		name, known := s.propertyName(member.node)
		called := member.isCalled() && is[*ast.CallExpression](member.parent.node)
		if _, isAccessor := accessors[name]; !known || isInherited(name) || isAccessor && !called {
			return nil, false
		}
		if called {
			calls[member.parent] = name
		}
	}
	return calls, true
}

func (p *place) isDiscarded() bool { return is[*ast.ExpressionStatement](p.parent.node) }

// IgnoresResultsOf reports whether every call of an accessor is a statement of its own.
func (s *Script) IgnoresResultsOf(accessor string) bool {
	calls, ok := s.methodCalls()
	for call, name := range calls {
		ok = ok && (name != accessor || call.isDiscarded())
	}
	return ok
}

// CallsOut reports whether the script may call curl or run a query.
func (s *Script) CallsOut() bool { return s.mayCall(globalsThatCallOut, methodsThatCallOut) }

// UsesTimers reports whether the script may create or cancel a timer.
func (s *Script) UsesTimers() bool { return s.mayCall(timerFunctions, timerFunctions) }

// mayCall reports whether the script may reach one of some globals, or of some methods of couchbase.
func (s *Script) mayCall(globals, methods []string) bool {
	named := func(name string) bool { return len(s.uses[name]) > 0 }
	return s.hidesUses() || slices.ContainsFunc(globals, named) ||
		slices.ContainsFunc(s.uses["couchbase"], func(use *place) bool {
			if use.member() == nil {
				return true
			}
			method, known := s.propertyName(use.parent.node)
			return !known || slices.Contains(methods, method)
		})
}
