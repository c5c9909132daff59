package analysis

import (
	"slices"

	"github.com/dop251/goja/ast"
)

// hazard is a power that a script may get hold of.
//
// Every way to tell a view from a plain object needs one of a few built-ins, and
// a script can come by a built-in only through a global's name or a property's.
// So a script is harmless if it names none of them, and if whatever it reads by
// a computed name, which could be any of them, is consumed on the spot.
type hazard uint8

const (
	// reachesGlobals: can run unseen code, or use a global without naming it.
	reachesGlobals hazard = 1 << iota
	// reachesPrototypes: can change what every object, array or string inherits.
	reachesPrototypes
	// reshapesObjects: can freeze an object, or give it accessors, symbols or private fields.
	reshapesObjects
	// keepsComputed: keeps a property's value without naming the property.
	keepsComputed
	// callsComputed: calls such a value on the spot.
	callsComputed
	// keepsEnumerated: keeps one whose name comes from a loop over its owner's keys, which is no hazard to views.
	keepsEnumerated
)

var hazardousGlobals = map[string]hazard{
	"eval": reachesGlobals, "Function": reachesGlobals, "globalThis": reachesGlobals,
	"Reflect": reachesPrototypes, "Proxy": reshapesObjects, "Symbol": reshapesObjects,
}

var hazardousProperties = map[string]hazard{
	"constructor": reachesGlobals,

	"prototype": reachesPrototypes, "__proto__": reachesPrototypes, "getPrototypeOf": reachesPrototypes,
	"getOwnPropertyDescriptor": reachesPrototypes, "getOwnPropertyDescriptors": reachesPrototypes,
	"__lookupGetter__": reachesPrototypes, "__lookupSetter__": reachesPrototypes,

	"freeze": reshapesObjects, "seal": reshapesObjects, "preventExtensions": reshapesObjects,
	"defineProperty": reshapesObjects, "defineProperties": reshapesObjects, "setPrototypeOf": reshapesObjects,
	"__defineGetter__": reshapesObjects, "__defineSetter__": reshapesObjects, "getOwnPropertySymbols": reshapesObjects,
	"captureStackTrace": reshapesObjects,

	// A reviver or a replacer can be handed an inherited value.
	"parse": keepsComputed, "stringify": keepsComputed,
}

// AllowsViews reports whether lazy views are sure to behave like plain objects.
func (s *Script) AllowsViews() bool { return s.hazards&^keepsEnumerated == 0 }

func (s *Script) findHazards() {
	for name := range s.uses {
		s.hazards |= hazardousGlobals[name]
		// What the global object inherits, such as constructor, is a variable too.
		if isInherited(name) {
			s.hazards |= hazardousProperties[name]
		}
	}
	strict := s.isStrict()
	for _, p := range s.places {
		switch node := p.node.(type) {
		case *ast.WithStatement:
			s.hazards |= reachesGlobals
		case *ast.ThisExpression:
			// Entry points are top-level functions, and are called on the global object.
			if !strict || p.function == nil || is[*ast.Program](p.function.parent.parent.node) {
				s.hazards |= reachesGlobals
			}
		case *ast.PrivateIdentifier:
			s.hazards |= reshapesObjects
		case *ast.ObjectPattern:
			s.hazards |= s.patternHazards(node)
		case *ast.DotExpression, *ast.BracketExpression:
			s.hazards |= s.memberHazards(p)
		}
	}
	if s.hazards&keepsEnumerated != 0 && s.mayUncover() {
		s.hazards |= keepsComputed
	}
}

func (s *Script) isStrict() bool {
	for _, statement := range s.tree.Body {
		directive := Directive(statement)
		if directive == nil {
			break
		}
		if directive.Literal[1:len(directive.Literal)-1] == "use strict" {
			return true
		}
	}
	return false
}

// Directive returns the string that is all of a statement, or nil.
func Directive(statement ast.Statement) *ast.StringLiteral {
	if expression, ok := statement.(*ast.ExpressionStatement); ok {
		literal, _ := expression.Expression.(*ast.StringLiteral)
		return literal
	}
	return nil
}

func (s *Script) patternHazards(pattern *ast.ObjectPattern) (found hazard) {
	for _, property := range pattern.Properties {
		switch property := property.(type) {
		case *ast.PropertyShort:
			found |= hazardousProperties[property.Name.Name.String()]
		case *ast.PropertyKeyed:
			found |= s.keyHazards(property.Key)
		default:
			found |= keepsComputed
		}
	}
	return found
}

func (s *Script) keyHazards(key ast.Expression) hazard {
	if name, known := s.text(key); known {
		return hazardousProperties[name]
	}
	if s.isNumeric(key) {
		return 0
	}
	return keepsComputed
}

func (s *Script) memberHazards(p *place) hazard {
	name, known := s.propertyName(p.node)
	found := hazardousProperties[name]
	if bracket, ok := p.node.(*ast.BracketExpression); ok && !known && !s.isBinding(bracket.Left) {
		found = s.keyHazards(bracket.Member)
	}
	switch {
	case found == 0 || !p.access().Reads || p.isConsumed():
		return 0
	case name == "prototype" && s.onlyLendsMethod(p):
		return 0
	case (name == "parse" || name == "stringify") && isCalledWithoutCallback(p):
		return 0
	case !known && p.isCalled():
		return found | callsComputed
	case !known && s.isEnumerated(p):
		return keepsEnumerated
	}
	return found
}

// isBinding reports whether an expression is surely a bucket binding, which inherits nothing.
func (s *Script) isBinding(expression ast.Expression) bool {
	name := nameOf(expression)
	return slices.Contains(s.bindings, name) && len(s.writes[name]) == 0
}

// onlyLendsMethod recognises the likes of Object.prototype.hasOwnProperty.call(...).
func (s *Script) onlyLendsMethod(prototype *place) bool {
	method := prototype.member()
	return method != nil && method.access() == reading && !method.isCalled()
}

func isCalledWithoutCallback(p *place) bool {
	call, ok := p.parent.node.(*ast.CallExpression)
	if !ok || !p.isCalled() {
		return false
	}
	arguments := call.ArgumentList
	return len(arguments) == 0 || !is[*ast.SpreadElement](arguments[0]) && (len(arguments) == 1 || isLiteral(arguments[1]))
}
