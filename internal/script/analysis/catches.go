package analysis

import (
	"slices"

	"github.com/dop251/goja/ast"
)

// Catches reports whether the script may go on after an exception.
func (s *Script) Catches() bool {
	return s.hidesUses() || s.Names("Promise") || slices.ContainsFunc(s.places, func(p *place) bool {
		switch node := p.node.(type) {
		case *ast.FunctionLiteral:
			return node.Async
		case *ast.ArrowFunctionLiteral:
			return node.Async
		}
		return is[*ast.TryStatement](p.node)
	})
}
