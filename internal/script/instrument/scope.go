package instrument

import (
	"slices"
	"strconv"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/token"
	"github.com/dop251/goja/unistring"
)

// Kind is what declares a scope's variables.
type Kind uint8

// The kinds of scope.
const (
	Script Kind = iota
	Function
	Block
)

// This is among the Names of every function. It has no setter.
const This = "this"

// Scope is a set of variables. At run time it is a function that returns an array: first a
// getter of the outer scope's function, and then a getter and a setter for each name.
//
// Closures, unlike a direct eval, reach variables that inner ones hide, and leave goja on its usual paths.
type Scope struct {
	Kind  Kind
	Names []string
	Outer *Scope
	// constant holds the function.
	constant string
}

func (in *instrumenter) newScope(kind Kind, outer *Scope, names []string) *Scope {
	in.scopes++
	seen := map[string]bool{}
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
	return &Scope{Kind: kind, Names: names, Outer: outer, constant: "<scope " + strconv.Itoa(in.scopes) + ">"}
}

// declaration must come before any statement that has the scope.
func (s *Scope) declaration(at file.Idx) ast.Statement {
	return &ast.LexicalDeclaration{Idx: at, Token: token.CONST, List: []*ast.Binding{{Target: identifier(s.constant, at), Initializer: s.function(at)}}}
}

func (s *Scope) function(at file.Idx) ast.Expression {
	none := &ast.NullLiteral{Idx: at}
	parts := []ast.Expression{none}
	if s.Outer != nil {
		parts[0] = arrow(at, identifier(s.Outer.constant, at))
	}
	for _, name := range s.Names {
		if name == This {
			parts = append(parts, arrow(at, &ast.ThisExpression{Idx: at}), none)
			continue
		}
		value := identifier("<value>", at)
		assignment := &ast.AssignExpression{Operator: token.ASSIGN, Left: identifier(name, at), Right: value}
		parts = append(parts, arrow(at, identifier(name, at)), arrow(at, assignment, &ast.Binding{Target: value}))
	}
	return arrow(at, &ast.ArrayLiteral{LeftBracket: at, RightBracket: at, Value: parts})
}

func identifier(name string, at file.Idx) *ast.Identifier {
	return &ast.Identifier{Name: unistring.NewFromString(name), Idx: at}
}

func arrow(at file.Idx, result ast.Expression, parameters ...*ast.Binding) ast.Expression {
	return &ast.ArrowFunctionLiteral{Start: at, End: at, Body: &ast.ExpressionBody{Expression: result},
		ParameterList: &ast.ParameterList{Opening: at, Closing: at, List: parameters}}
}

// lexicalNames are those that statements declare for their own block.
func lexicalNames(statements []ast.Statement) (names []string) {
	for _, statement := range statements {
		switch s := statement.(type) {
		case *ast.LexicalDeclaration:
			names = appendBound(names, s.List)
		case *ast.FunctionDeclaration:
			names = appendNames(names, s.Function.Name)
		case *ast.ClassDeclaration:
			names = appendNames(names, s.Class.Name)
		}
	}
	return names
}

func varNames(declarations []*ast.VariableDeclaration) (names []string) {
	for _, declaration := range declarations {
		names = appendBound(names, declaration.List)
	}
	return names
}

func appendBound(names []string, bindings []*ast.Binding) []string {
	for _, binding := range bindings {
		names = appendNames(names, binding.Target)
	}
	return names
}

// appendNames adds the variables of an identifier or a pattern, which may be nil.
func appendNames(names []string, target ast.Node) []string {
	switch t := target.(type) {
	case *ast.Identifier:
		return append(names, t.Name.String())
	case *ast.AssignExpression:
		return appendNames(names, t.Left)
	case *ast.PropertyShort:
		return appendNames(names, &t.Name)
	case *ast.PropertyKeyed:
		return appendNames(names, t.Value)
	case *ast.ArrayPattern:
		for _, element := range t.Elements {
			names = appendNames(names, element)
		}
		return appendNames(names, t.Rest)
	case *ast.ObjectPattern:
		for _, property := range t.Properties {
			names = appendNames(names, property)
		}
		return appendNames(names, t.Rest)
	}
	return names
}
