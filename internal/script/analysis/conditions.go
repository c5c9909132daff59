package analysis

import (
	"strings"
	"unicode/utf8"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"millrace/internal/script/filter"
)

// comparisons gives each operator's meaning with the literal on the right, then
// on the left. The caller has already swapped the branches of != and !==.
var comparisons = map[token.Token][2]filter.Operator{
	token.STRICT_EQUAL:     {filter.Identical, filter.Identical},
	token.STRICT_NOT_EQUAL: {filter.Identical, filter.Identical},
	token.EQUAL:            {filter.Equal, filter.Equal},
	token.NOT_EQUAL:        {filter.Equal, filter.Equal},
	token.LESS:             {filter.Less, filter.Greater},
	token.GREATER:          {filter.Greater, filter.Less},
	token.LESS_OR_EQUAL:    {filter.AtMost, filter.AtLeast},
	token.GREATER_OR_EQUAL: {filter.AtLeast, filter.AtMost},
}

var stringMethods = map[string]filter.Operator{
	"startsWith": filter.StartsWith, "endsWith": filter.EndsWith, "includes": filter.Includes,
}

func (b *filterBuilder) test(expression ast.Expression) (filter.Test, bool) {
	switch e := expression.(type) {
	case *ast.BinaryExpression:
		operators, ok := comparisons[e.Operator]
		if !ok {
			return filter.Test{}, false
		}
		if test, ok := b.comparison(e.Left, operators[0], e.Right); ok {
			return test, true
		}
		return b.comparison(e.Right, operators[1], e.Left)
	case *ast.CallExpression:
		method, ok := e.Callee.(*ast.DotExpression)
		if !ok || len(e.ArgumentList) != 1 {
			return filter.Test{}, false
		}
		if operator, ok := stringMethods[method.Identifier.Name.String()]; ok {
			return b.comparison(method.Left, operator, e.ArgumentList[0])
		}
	}
	test := filter.Test{Operator: filter.Truthy}
	return test, b.property(expression, &test)
}

func (b *filterBuilder) comparison(left ast.Expression, operator filter.Operator, right ast.Expression) (filter.Test, bool) {
	literal, ok := b.literal(right)
	test := filter.Test{Operator: operator, Literal: literal}
	if unary, isUnary := left.(*ast.UnaryExpression); isUnary && unary.Operator == token.TYPEOF {
		test.TypeOf, left = true, unary.Operand
	}
	ok = ok && b.property(left, &test)
	return test, ok
}

// property fills in the subject and path of an expression such as doc.a["b"].
func (b *filterBuilder) property(expression ast.Expression, test *filter.Test) bool {
	var object ast.Expression
	switch e := unwrap(expression).(type) {
	case *ast.Identifier:
		subject, ok := b.subjects[nameOf(e)]
		test.Subject = subject
		return ok
	case *ast.DotExpression:
		object = e.Left
	case *ast.BracketExpression:
		object = e.Left
	default:
		return false
	}
	name, known := b.propertyName(unwrap(expression))
	if !known || isInherited(name) || !b.property(object, test) {
		return false
	}
	field, ok := filter.NewField(name)
	test.Path = append(test.Path, field)
	return ok
}

func (b *filterBuilder) literal(expression ast.Expression) (filter.Value, bool) {
	switch e := b.resolve(expression).(type) {
	case *ast.Identifier:
		return filter.Value{Kind: filter.Undefined}, nameOf(e) == "undefined" && len(b.writes["undefined"]) == 0
	case *ast.NullLiteral:
		return filter.Value{Kind: filter.Null}, true
	case *ast.BooleanLiteral:
		return filter.Bool(e.Value), true
	case *ast.StringLiteral:
		// U+FFFD may stand for a lone surrogate, or for a key's bad bytes.
		text := e.Value.String()
		return filter.Value{Kind: filter.String, Text: text}, !strings.ContainsRune(text, utf8.RuneError)
	case *ast.NumberLiteral:
		switch number := e.Value.(type) {
		case int64:
			return filter.Value{Kind: filter.Number, Number: float64(number)}, true
		case float64:
			return filter.Value{Kind: filter.Number, Number: number}, true
		}
	case *ast.UnaryExpression:
		if isLiteral(e) {
			value, ok := b.literal(e.Operand)
			value.Number = -value.Number
			return value, ok
		}
	}
	return filter.Value{}, false
}
