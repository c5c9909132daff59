package analysis

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/token"
)

// KeysHook is a global that no script can spell. It returns something with the keys of its argument.
const KeysHook = "<keys>"

// HookEnumerations rewrites the tree so that whatever a for-in enumerates passes
// through KeysHook. It reports whether there is any such place.
func (s *Script) HookEnumerations() (hooked bool) {
	for _, p := range s.places {
		if loop, ok := p.node.(*ast.ForInStatement); ok {
			loop.Source, hooked = hook(KeysHook, loop.Source), true
		}
	}
	return hooked
}

// isEnumerated reports whether p is the a[k] of a loop over the keys of a, in which
// neither can change. It then names an enumerable property, as no hazardous
// built-in is, unless the script uncovers an inherited one meanwhile.
func (s *Script) isEnumerated(p *place) bool {
	member, ok := p.node.(*ast.BracketExpression)
	if !ok {
		return false
	}
	object, key := nameOf(unwrap(member.Left)), nameOf(member.Member)
	if object == "" || key == "" || object == key {
		return false
	}
	for at := p; at.parent != nil; at = at.parent {
		if at.field == "Body" && enumerates(at.parent, object, key) {
			return s.isFixedIn(at, object) && s.isFixedIn(at, key)
		}
		// A function or a class may run after the loop has moved on.
		if isFunction(at.node) || is[*ast.ClassLiteral](at.node) {
			return false
		}
	}
	return false
}

func isFunction(node ast.Node) bool {
	return is[*ast.FunctionLiteral](node) || is[*ast.ArrowFunctionLiteral](node)
}

// enumerates recognises for (var key in object), for (var key of Object.keys(object)),
// both also with let or const, and the callback of Object.keys(object).forEach(key => ...).
func enumerates(loop *place, object, key string) bool {
	switch node := loop.node.(type) {
	case *ast.ForInStatement:
		return declaredBy(node.Into) == key && nameOf(node.Source) == object
	case *ast.ForOfStatement:
		return declaredBy(node.Into) == key && listsKeys(node.Source, object)
	case *ast.FunctionLiteral:
		return node.Name == nil && isKeysCallback(loop, node.ParameterList, object, key)
	case *ast.ArrowFunctionLiteral:
		return isKeysCallback(loop, node.ParameterList, object, key)
	}
	return false
}

func listsKeys(expression ast.Expression, object string) bool {
	call, ok := expression.(*ast.CallExpression)
	return ok && Spell(call.Callee) == "Object.keys" && len(call.ArgumentList) == 1 && nameOf(call.ArgumentList[0]) == object
}

// isKeysCallback takes one parameter only, since the third is the list, which could be changed.
func isKeysCallback(function *place, parameters *ast.ParameterList, object, key string) bool {
	call, ok := function.parent.node.(*ast.CallExpression)
	if !ok || len(call.ArgumentList) != 1 || len(parameters.List) != 1 || parameters.Rest != nil || nameOf(parameters.List[0].Target) != key {
		return false
	}
	method, ok := call.Callee.(*ast.DotExpression)
	return ok && slices.Contains([]string{"forEach", "map", "filter", "some", "every"}, method.Identifier.Name.String()) && listsKeys(method.Left, object)
}

func declaredBy(into ast.ForInto) string {
	switch into := into.(type) {
	case *ast.ForIntoVar:
		return nameOf(into.Binding.Target)
	case *ast.ForDeclaration:
		return nameOf(into.Target)
	}
	return ""
}

// isFixedIn reports whether a variable is only ever declared, and never within body.
// A declaration elsewhere sets another variable, or waits for the loop to end.
func (s *Script) isFixedIn(body *place, name string) bool {
	return !s.isPredefined(name) && !slices.ContainsFunc(s.writes[name], func(write *place) bool {
		for at := write; at != nil; at = at.parent {
			if at == body {
				return true
			}
		}
		return !is[*ast.Binding](write.parent.node) && !is[*ast.ForDeclaration](write.parent.node)
	})
}

// mayUncover reports whether a key that a loop has been given may come to name an inherited
// built-in: by a deletion, a new prototype, or a change to the loop that isEnumerated does not see.
func (s *Script) mayUncover() bool {
	if s.Names("assign", "arguments", "__proto__") || len(s.writes["Object"]) > 0 {
		return true
	}
	return slices.ContainsFunc(s.places, func(p *place) bool {
		switch node := p.node.(type) {
		case *ast.FunctionLiteral:
			return node.Generator || node.Async
		case *ast.ArrowFunctionLiteral:
			return node.Async
		case *ast.DotExpression, *ast.BracketExpression:
			return p.access() != reading && s.uncovers(p)
		}
		return false
	})
}

// uncovers is for a property that is written or deleted.
func (s *Script) uncovers(p *place) bool {
	if name, known := s.propertyName(p.node); known {
		return name == "keys" || hazardousProperties[name] != 0
	}
	member := p.node.(*ast.BracketExpression)
	if s.isBinding(member.Left) || s.isNumeric(member.Member) || s.joinsPunctuation(member.Member) {
		return false
	}
	return p.access().Deletes || !s.isEnumerated(p)
}

// joinsPunctuation recognises the likes of path + "." + key, which is no built-in's name.
func (s *Script) joinsPunctuation(key ast.Expression) bool {
	if sum, ok := key.(*ast.BinaryExpression); ok && sum.Operator == token.PLUS {
		return s.joinsPunctuation(sum.Left) || s.joinsPunctuation(sum.Right)
	}
	text, _ := s.text(key)
	return strings.ContainsAny(text, ".:/-[ ")
}
