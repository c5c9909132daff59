package analysis

import (
	"maps"
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// maxRounds bounds the search for numeric variables; past it, none counts as one.
const maxRounds = 8

// findNumericVariables finds counters such as the i of items[i]. It assumes that
// every variable is one, then strikes out those that are assigned anything else.
func (s *Script) findNumericVariables() {
	s.numeric = map[string]bool{}
	for name := range s.writes {
		if !s.isPredefined(name) {
			s.numeric[name] = true
		}
	}
	for range maxRounds {
		before := len(s.numeric)
		maps.DeleteFunc(s.numeric, func(name string, _ bool) bool {
			return slices.ContainsFunc(s.writes[name], func(p *place) bool { return !s.assignsNumber(p) })
		})
		if len(s.numeric) == before {
			return
		}
	}
	clear(s.numeric)
}

func (s *Script) assignsNumber(target *place) bool {
	switch write := target.parent.node.(type) {
	case *ast.UnaryExpression:
		return true
	case *ast.AssignExpression:
		// In a pattern, "=" only gives a default.
		isDefault := target.parent.access() == writing
		return !isDefault && (isArithmetic(write.Operator) || s.isNumeric(write.Right))
	case *ast.Binding:
		switch target.parent.parent.node.(type) {
		case *ast.VariableStatement, *ast.LexicalDeclaration, *ast.ForLoopInitializerVarDeclList:
			return write.Initializer == nil || s.isNumeric(write.Initializer)
		}
	}
	return false
}

// isNumeric reports whether an expression gives a number, a BigInt or undefined.
func (s *Script) isNumeric(expression ast.Expression) bool {
	switch e := expression.(type) {
	case *ast.NumberLiteral:
		return true
	case *ast.Identifier:
		return s.numeric[e.Name.String()]
	case *ast.UnaryExpression:
		return e.Operator != token.NOT && e.Operator != token.TYPEOF && e.Operator != token.DELETE
	case *ast.BinaryExpression:
		return isArithmetic(e.Operator) || e.Operator == token.PLUS && s.isNumeric(e.Right) && s.isNumeric(e.Left)
	}
	return false
}

// isArithmetic leaves out +, which also joins strings.
func isArithmetic(operator token.Token) bool {
	switch operator {
	case token.MINUS, token.MULTIPLY, token.SLASH, token.REMAINDER, token.EXPONENT, token.AND, token.OR,
		token.EXCLUSIVE_OR, token.SHIFT_LEFT, token.SHIFT_RIGHT, token.UNSIGNED_SHIFT_RIGHT:
		return true
	}
	return false
}
