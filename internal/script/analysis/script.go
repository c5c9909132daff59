// Package analysis answers questions about a parsed script without running it.
//
// Variables are matched by name, not by scope. That only ever adds possible
// uses, so every answer errs towards "it might".
package analysis

import (
	"slices"
	"sync"

	"github.com/dop251/goja"
	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// MaxDepth keeps goja's recursive compiler far from the end of the Go stack.
const MaxDepth = 2000

// Script is a parsed script, indexed for questions.
type Script struct {
	tree *ast.Program
	// bindings and installed are the globals that exist before the script runs.
	bindings, installed []string

	places []*place
	// uses lists every mention of a variable, and writes those that may change it.
	uses, writes map[string][]*place
	// constants are the top-level consts that hold a literal and are never shadowed.
	constants map[string]ast.Expression
	numeric   map[string]bool
	// names has every identifier and string.
	names   map[string]bool
	hazards hazard
}

// New indexes a script whose globals include the given bucket bindings and other
// installed names. If the script nests deeper than MaxDepth, it returns where.
func New(tree *ast.Program, bindings, installed []string) (s *Script, tooDeep ast.Node) {
	s = &Script{
		tree: tree, bindings: bindings, installed: installed,
		uses: map[string][]*place{}, writes: map[string][]*place{}, constants: map[string]ast.Expression{},
		names: map[string]bool{},
	}
	walk(&place{node: tree}, func(p *place) bool {
		if p.depth > MaxDepth {
			tooDeep = p.node
		}
		s.add(p)
		return tooDeep == nil
	})
	if tooDeep != nil {
		return nil, tooDeep
	}
	s.findConstants()
	s.findNumericVariables()
	s.findHazards()
	return s, nil
}

func (s *Script) add(p *place) {
	s.places = append(s.places, p)
	if literal, ok := p.node.(*ast.StringLiteral); ok {
		s.names[literal.Value.String()] = true
	} else {
		s.names[nameOf(p.node)] = true
	}
	if identifier, ok := p.node.(*ast.Identifier); ok && p.isVariable() {
		name := identifier.Name.String()
		s.uses[name] = append(s.uses[name], p)
		if p.access() != reading {
			s.writes[name] = append(s.writes[name], p)
		}
	}
}

// Names reports whether the script spells one of the names, as an identifier or a string.
func (s *Script) Names(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return s.names[name] })
}

// MayUse reports whether the script can come by a built-in with one of the names.
func (s *Script) MayUse(names ...string) bool {
	return s.Names(names...) || s.hazards&^reshapesObjects != 0
}

func (s *Script) findConstants() {
	for _, statement := range s.tree.Body {
		declaration, ok := statement.(*ast.LexicalDeclaration)
		if !ok {
			continue
		}
		for _, binding := range declaration.List {
			if name := nameOf(binding.Target); len(s.writes[name]) == 1 && isLiteral(binding.Initializer) {
				s.constants[name] = binding.Initializer
			}
		}
	}
}

// resolve replaces a constant's name with its literal.
func (s *Script) resolve(expression ast.Expression) ast.Expression {
	if literal, ok := s.constants[nameOf(expression)]; ok {
		return literal
	}
	return expression
}

// propertyName returns the b of a.b or a["b"].
func (s *Script) propertyName(member ast.Node) (name string, known bool) {
	switch member := member.(type) {
	case *ast.DotExpression:
		return member.Identifier.Name.String(), true
	case *ast.BracketExpression:
		return s.text(member.Member)
	}
	return "", false
}

// text returns the value of a string literal, or of a constant that holds one.
func (s *Script) text(expression ast.Expression) (text string, known bool) {
	if literal, ok := s.resolve(expression).(*ast.StringLiteral); ok {
		return literal.Value.String(), true
	}
	return "", false
}

// nameOf returns "" for anything but an identifier.
func nameOf(node ast.Node) string {
	if identifier, ok := node.(*ast.Identifier); ok {
		return identifier.Name.String()
	}
	return ""
}

func isLiteral(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.StringLiteral, *ast.NumberLiteral, *ast.BooleanLiteral, *ast.NullLiteral:
		return true
	case *ast.UnaryExpression:
		return node.Operator == token.MINUS && is[*ast.NumberLiteral](node.Operand)
	}
	return false
}

// builtins are the names that a new runtime has on its global object and on Object.prototype.
var builtins = sync.OnceValues(func() (globals, inherited []string) {
	vm := goja.New()
	return vm.GlobalObject().GetOwnPropertyNames(), vm.NewObject().Prototype().GetOwnPropertyNames()
})

func isInherited(name string) bool {
	_, inherited := builtins()
	return slices.Contains(inherited, name)
}

// isPredefined reports whether name can have a value that the script never gave it.
func (s *Script) isPredefined(name string) bool {
	globals, _ := builtins()
	return name == "arguments" || isInherited(name) || slices.Contains(globals, name) ||
		slices.Contains(s.bindings, name) || slices.Contains(s.installed, name)
}

// DeferBigArithmetic rewrites the tree so that the compiler, which folds constant
// expressions, leaves one such as 9n ** 999999999n until it runs under a timeout.
func (s *Script) DeferBigArithmetic() {
	for _, p := range s.places {
		if binary, ok := p.node.(*ast.BinaryExpression); ok {
			switch binary.Operator {
			case token.EXPONENT, token.SHIFT_LEFT, token.SHIFT_RIGHT:
				binary.Left = &ast.SequenceExpression{Sequence: []ast.Expression{binary.Left}}
			}
		}
	}
}
