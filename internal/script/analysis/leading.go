package analysis

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"

	"millrace/internal/script/filter"
)

// LeadingFilter turns the tests with which the function begins into a decision
// graph. subjects says what each of its arguments is.
//
// The graph answers as a new runtime would, so it relies on loading the script
// having changed no built-in.
func (e *Entry) LeadingFilter(subjects ...filter.Subject) *filter.Step {
	if e == nil || e.script.hazards&reachesPrototypes != 0 {
		return filter.Run
	}
	b := &filterBuilder{Script: e.script, subjects: map[string]filter.Subject{}}
	for i, name := range e.parameters[:min(len(e.parameters), len(subjects))] {
		b.subjects[name] = subjects[i]
	}
	// A declaration can hide a parameter even from the statements before it.
	walk(&place{node: e.function.Body}, func(p *place) bool {
		switch node := p.node.(type) {
		case *ast.FunctionLiteral:
			if node.Name != nil {
				delete(b.subjects, nameOf(node.Name))
			}
			return false
		case *ast.ArrowFunctionLiteral:
			return false
		case *ast.Identifier:
			if p.isVariable() && p.access() != reading {
				delete(b.subjects, nameOf(node))
			}
		}
		return true
	})
	return b.statement(e.function.Body, filter.Skip)
}

// filterBuilder works backwards: each method takes the steps that follow a piece
// of code and returns the step at which it starts. What it cannot read is filter.Run.
type filterBuilder struct {
	*Script
	subjects map[string]filter.Subject
}

func (b *filterBuilder) statement(statement ast.Statement, next *filter.Step) *filter.Step {
	switch s := statement.(type) {
	case nil, *ast.EmptyStatement, *ast.FunctionDeclaration:
		return next
	case *ast.ExpressionStatement:
		if isLiteral(s.Expression) {
			return next
		}
	case *ast.VariableStatement:
		return declaration(s.List, next)
	case *ast.LexicalDeclaration:
		return declaration(s.List, next)
	case *ast.ReturnStatement:
		if s.Argument == nil || isLiteral(s.Argument) {
			return filter.Skip
		}
	case *ast.BlockStatement:
		for _, inner := range slices.Backward(s.List) {
			next = b.statement(inner, next)
		}
		return next
	case *ast.IfStatement:
		return b.condition(s.Test, b.statement(s.Consequent, next), b.statement(s.Alternate, next))
	}
	return filter.Run
}

// declaration passes over variables that start as literals, which has no effect.
func declaration(list []*ast.Binding, next *filter.Step) *filter.Step {
	for _, binding := range list {
		if nameOf(binding.Target) == "" || binding.Initializer != nil && !isLiteral(binding.Initializer) {
			return filter.Run
		}
	}
	return next
}

func (b *filterBuilder) condition(expression ast.Expression, yes, no *filter.Step) *filter.Step {
	switch e := expression.(type) {
	case *ast.UnaryExpression:
		if e.Operator == token.NOT {
			return b.condition(e.Operand, no, yes)
		}
	case *ast.BinaryExpression:
		switch e.Operator {
		case token.LOGICAL_AND:
			return b.condition(e.Left, b.condition(e.Right, yes, no), no)
		case token.LOGICAL_OR:
			return b.condition(e.Left, yes, b.condition(e.Right, yes, no))
		case token.NOT_EQUAL, token.STRICT_NOT_EQUAL:
			yes, no = no, yes
		}
	}
	test, ok := b.test(expression)
	if !ok || yes == filter.Run && no == filter.Run {
		return filter.Run
	}
	return filter.NewStep(test, yes, no)
}
