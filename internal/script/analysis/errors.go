package analysis

import (
	"slices"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/file"
	"github.com/dop251/goja/unistring"
)

// ErrorHook is a global that no script can spell. It returns its argument.
const ErrorHook = "<error>"

// HookErrors rewrites the tree so that a caught value, and a variable whose stack
// is read, pass through ErrorHook. It reports whether there is any such place.
func (s *Script) HookErrors() (hooked bool) {
	for _, p := range s.places {
		switch node := p.node.(type) {
		case *ast.CatchStatement:
			if caught, ok := node.Parameter.(*ast.Identifier); ok && slices.ContainsFunc(s.uses[nameOf(caught)], isRead) {
				node.Body.List = slices.Insert(node.Body.List, 0, ast.Statement(&ast.ExpressionStatement{Expression: hook(ErrorHook, caught)}))
				hooked = true
			}
		case *ast.DotExpression:
			owner := &node.Left
			if optional, ok := node.Left.(*ast.Optional); ok {
				owner = &optional.Expression
			}
			if node.Identifier.Name == "stack" && isRead(p) && endsNoChain(*owner) {
				*owner, hooked = hook(ErrorHook, *owner), true
			}
		}
	}
	return hooked
}

func isRead(p *place) bool { return p.access().Reads }

// endsNoChain reports whether an expression surely has no ?. that reaches beyond it.
func endsNoChain(expression ast.Expression) bool {
	switch link := expression.(type) {
	case *ast.CallExpression:
		return endsNoChain(link.Callee)
	case *ast.DotExpression:
		return endsNoChain(link.Left)
	case *ast.BracketExpression:
		return endsNoChain(link.Left)
	}
	return is[*ast.Identifier](expression) || is[*ast.NewExpression](expression) || is[*ast.ThisExpression](expression)
}

func hook(name unistring.String, value ast.Expression) ast.Expression {
	at := value.Idx0()
	return &ast.CallExpression{
		Callee:          &ast.Identifier{Name: name, Idx: at},
		LeftParenthesis: at, ArgumentList: []ast.Expression{value}, RightParenthesis: at,
	}
}

// Operation is something that V8 names in a TypeError and goja does not.
type Operation uint8

// The operand is the function, the constructor, the property and the iterable.
const (
	Calling Operation = iota
	Constructing
	Setting
	Iterating
)

// Site is an operation at the position that goja reports for it.
type Site struct {
	Operation Operation
	At        file.Position
}

// Operands holds what each site works on.
type Operands map[Site]ast.Expression

// Operands finds every site of the script.
func (s *Script) Operands() Operands {
	operands := Operands{}
	add := func(operation Operation, at file.Idx, operand ast.Expression) {
		operands[Site{operation, s.tree.File.Position(int(at) - 1)}] = operand
	}
	for _, p := range s.places {
		switch node := p.node.(type) {
		case *ast.CallExpression:
			add(Calling, node.LeftParenthesis, node.Callee)
		case *ast.NewExpression:
			add(Constructing, node.New, node.Callee)
		case *ast.DotExpression:
			if p.access() == writing {
				add(Setting, node.Identifier.Idx, &node.Identifier)
			}
		case *ast.ForOfStatement:
			switch source := node.Source.(type) {
			case *ast.Identifier:
				add(Iterating, source.Idx, source)
			case *ast.DotExpression:
				add(Iterating, source.Identifier.Idx, source)
			}
		}
	}
	return operands
}

// Spell writes an expression as V8 does in a message.
func Spell(expression ast.Expression) string {
	switch node := expression.(type) {
	case *ast.Identifier:
		return node.Name.String()
	case *ast.ThisExpression:
		return "this"
	case *ast.NumberLiteral:
		return node.Literal
	case *ast.StringLiteral:
		return `"` + node.Value.String() + `"`
	case *ast.OptionalChain:
		return Spell(node.Expression)
	case *ast.Optional:
		return Spell(node.Expression)
	case *ast.DotExpression:
		return spellProperty(node.Left, node.Identifier.Name.String())
	case *ast.BracketExpression:
		if name, ok := node.Member.(*ast.StringLiteral); ok {
			return spellProperty(node.Left, name.Value.String())
		}
		return Spell(node.Left) + "[" + Spell(node.Member) + "]"
	case *ast.CallExpression:
		if nameOf(node.Callee) == ErrorHook {
			return Spell(node.ArgumentList[0])
		}
		return Spell(node.Callee) + "(...)"
	}
	return "(intermediate value)"
}

func spellProperty(owner ast.Expression, name string) string {
	if is[*ast.Optional](owner) {
		return Spell(owner) + "?." + name
	}
	return Spell(owner) + "." + name
}
