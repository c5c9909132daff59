package analysis

import (
	"slices"

	"github.com/dop251/goja/ast"
)

// Entry is an entry point that is sure to run as it is written, with plain parameters.
// A nil Entry is one about which nothing is known.
type Entry struct {
	script     *Script
	function   *ast.FunctionLiteral
	parameters []string
}

// Entry returns nil if the function is missing, or might be replaced or wrapped.
func (s *Script) Entry(function *ast.FunctionLiteral) *Entry {
	if function == nil || function.Generator || function.Async || function.ParameterList.Rest != nil ||
		len(s.writes[nameOf(function.Name)]) != 1 || s.hazards&reachesGlobals != 0 || !s.loadsQuietly() {
		return nil
	}
	e := &Entry{script: s, function: function}
	for _, parameter := range function.ParameterList.List {
		name := nameOf(parameter.Target)
		if name == "" || parameter.Initializer != nil || slices.Contains(e.parameters, name) {
			return nil
		}
		e.parameters = append(e.parameters, name)
	}
	return e
}

// loadsQuietly reports whether the top level only declares things.
func (s *Script) loadsQuietly() bool {
	quiet := true
	walk(&place{node: s.tree}, func(p *place) bool {
		switch p.node.(type) {
		case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral:
			return false
		case *ast.Program, *ast.FunctionDeclaration, *ast.ExpressionStatement, *ast.VariableStatement,
			*ast.LexicalDeclaration, *ast.Binding, *ast.ArrayLiteral, *ast.ObjectLiteral, *ast.RegExpLiteral:
		case *ast.PropertyKeyed:
			quiet = quiet && isLiteral(p.node.(*ast.PropertyKeyed).Key)
		case *ast.Identifier:
			quiet = quiet && p.field == "Target"
		default:
			quiet = quiet && isLiteral(p.node)
		}
		return quiet
	})
	return quiet
}

// usesOf lists the mentions of the argument at a position. It is not ok when there may be others.
func (e *Entry) usesOf(position int) (uses []*place, ok bool) {
	if e == nil || len(e.script.uses["arguments"]) > 0 {
		return nil, false
	}
	if position >= len(e.parameters) {
		return nil, true
	}
	from, to := e.function.Body.LeftBrace, e.function.Body.RightBrace
	for _, use := range e.script.uses[e.parameters[position]] {
		if at := use.node.Idx0(); from <= at && at <= to {
			uses = append(uses, use)
		}
	}
	return uses, true
}

// Ignores reports whether the function never looks at the argument at a position.
func (e *Entry) Ignores(position int) bool {
	uses, ok := e.usesOf(position)
	return ok && len(uses) == 0
}

// OnlyReads reports whether all that the function does with an argument is to
// read the given properties, outside any closure. It then neither gets hold of
// the object itself nor can reach it after returning.
func (e *Entry) OnlyReads(position int, properties []string) bool {
	uses, ok := e.usesOf(position)
	return ok && !slices.ContainsFunc(uses, func(use *place) bool {
		member := use.member()
		if member == nil || member.access() != reading || member.isCalled() || !use.isDirectlyIn(e.function) {
			return true
		}
		name, _ := e.script.propertyName(member.node)
		return !slices.Contains(properties, name)
	})
}

func (p *place) isDirectlyIn(function *ast.FunctionLiteral) bool {
	for p = p.parent; p != nil; p = p.parent {
		switch p.node.(type) {
		case *ast.FunctionLiteral, *ast.ArrowFunctionLiteral, *ast.ClassLiteral:
			return p.node == function
		}
	}
	return false
}
