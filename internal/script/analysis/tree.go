package analysis

import (
	"reflect"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// place is a syntax node together with where it stands.
type place struct {
	node   ast.Node
	parent *place
	// field is the name of the parent's field that holds the node.
	field string
	depth int
	// function is the innermost enclosing function that is not an arrow.
	function *place
}

var nodeType = reflect.TypeFor[ast.Node]()

// walk visits p, then its descendants unless visit returns false. It finds
// children by reflection so that no kind of node can be overlooked.
func walk(p *place, visit func(*place) bool) {
	if !visit(p) {
		return
	}
	node := reflect.ValueOf(p.node).Elem()
	for i := range node.NumField() {
		field := node.Field(i)
		switch field.Kind() {
		case reflect.Slice:
			for j := range field.Len() {
				p.enter(field.Index(j), node.Type().Field(i).Name, visit)
			}
		case reflect.Struct:
			p.enter(field.Addr(), node.Type().Field(i).Name, visit)
		case reflect.Interface, reflect.Pointer:
			p.enter(field, node.Type().Field(i).Name, visit)
		}
	}
}

func (p *place) enter(child reflect.Value, field string, visit func(*place) bool) {
	// A DeclarationList repeats nodes that the body already has.
	if !child.Type().Implements(nodeType) || child.IsNil() || field == "DeclarationList" {
		return
	}
	node := unwrap(child.Interface().(ast.Node))
	if reflect.ValueOf(node).IsNil() {
		return
	}
	next := &place{node: node, parent: p, field: field, depth: p.depth + 1, function: p.function}
	if is[*ast.FunctionLiteral](p.node) {
		next.function = p
	}
	walk(next, visit)
}

// unwrap drops the nodes that mark a ?. operator.
func unwrap(node ast.Node) ast.Node {
	for {
		switch wrapper := node.(type) {
		case *ast.Optional:
			node = wrapper.Expression
		case *ast.OptionalChain:
			node = wrapper.Expression
		default:
			return node
		}
	}
}

func is[T ast.Node](node ast.Node) bool {
	_, ok := node.(T)
	return ok
}

// isVariable reports whether an identifier names a variable, not a property or a label.
func (p *place) isVariable() bool {
	return p.field != "Identifier" && p.field != "Label" && !is[*ast.MetaProperty](p.parent.node)
}

// member returns the a.b or a[b] of which p is the a, or nil.
func (p *place) member() *place {
	if p.field == "Left" && (is[*ast.DotExpression](p.parent.node) || is[*ast.BracketExpression](p.parent.node)) {
		return p.parent
	}
	return nil
}

func (p *place) isCalled() bool { return p.field == "Callee" || p.field == "Tag" }

// Access is what the code does with a variable or a property.
type Access struct{ Reads, Writes, Deletes bool }

var (
	reading    = Access{Reads: true}
	writing    = Access{Writes: true}
	updating   = Access{Reads: true, Writes: true}
	deleting   = Access{Deletes: true}
	everything = Access{Reads: true, Writes: true, Deletes: true}
)

func (a Access) with(b Access) Access {
	return Access{a.Reads || b.Reads, a.Writes || b.Writes, a.Deletes || b.Deletes}
}

// access classifies a variable or a member expression. A declaration is a write.
func (p *place) access() Access {
	written := false
	switch parent := p.parent.node.(type) {
	case *ast.AssignExpression:
		written = p.field == "Left"
		if written && parent.Operator != token.ASSIGN {
			return updating
		}
	case *ast.UnaryExpression:
		switch parent.Operator {
		case token.DELETE:
			return deleting
		case token.INCREMENT, token.DECREMENT:
			return updating
		}
	case *ast.PropertyKeyed:
		written = p.field == "Value" && is[*ast.ObjectPattern](p.parent.parent.node)
	case *ast.PropertyShort:
		written = p.field == "Name" && is[*ast.ObjectPattern](p.parent.parent.node)
	case *ast.FunctionLiteral, *ast.ClassLiteral:
		written = p.field == "Name"
	case *ast.Binding:
		written = p.field == "Target"
	case *ast.ForIntoExpression, *ast.ForDeclaration, *ast.ArrayPattern, *ast.ObjectPattern,
		*ast.ParameterList, *ast.CatchStatement:
		written = true
	}
	if written {
		return writing
	}
	return reading
}

func isLogical(operator token.Token) bool {
	return operator == token.LOGICAL_AND || operator == token.LOGICAL_OR || operator == token.COALESCE
}

// maxFollowed bounds how far isConsumed follows a value.
const maxFollowed = 32

// isConsumed reports whether p's value, and whatever is read from it, is only
// tested or converted to a primitive: never called, changed, stored or passed on.
func (p *place) isConsumed() bool {
	for range maxFollowed {
		switch parent := p.parent.node.(type) {
		case *ast.ExpressionStatement, *ast.UnaryExpression, *ast.IfStatement, *ast.WhileStatement,
			*ast.DoWhileStatement, *ast.ForStatement, *ast.SwitchStatement, *ast.CaseStatement, *ast.ForInStatement:
			return true
		case *ast.TemplateLiteral:
			return parent.Tag == nil
		case *ast.BinaryExpression:
			if !isLogical(parent.Operator) {
				return true
			}
		case *ast.ConditionalExpression:
			if p.field == "Test" {
				return true
			}
		case *ast.AssignExpression:
			if !isLogical(parent.Operator) || p.field != "Left" {
				return parent.Operator != token.ASSIGN && !isLogical(parent.Operator)
			}
		case *ast.DotExpression, *ast.BracketExpression:
			if p.field == "Member" {
				return true
			}
			if p.parent.access() != reading {
				return false
			}
		default:
			return false
		}
		p = p.parent
	}
	return false
}
