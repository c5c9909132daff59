package filter

import "strings"

// Kind is a value's JavaScript type.
type Kind uint8

// Unknown stands for any value, and for a throw. Object includes arrays.
const (
	Unknown Kind = iota
	Undefined
	Null
	Boolean
	Number
	String
	Object
)

var typeNames = [...]string{
	Undefined: "undefined", Null: "object", Boolean: "boolean", Number: "number", String: "string", Object: "object",
}

// Value is a JavaScript value. Fields that its kind does not use are zero, and a
// Boolean is the Number 0 or 1.
type Value struct {
	Kind   Kind
	Number float64
	Text   string
}

// Bool returns true or false as a Value.
func Bool(b bool) Value {
	if b {
		return Value{Kind: Boolean, Number: 1}
	}
	return Value{Kind: Boolean}
}

func (v Value) isNullish() bool { return v.Kind == Undefined || v.Kind == Null }
func (v Value) isNumeric() bool { return v.Kind == Number || v.Kind == Boolean }

// Operator is what a Test asks of a value.
type Operator uint8

// Identical is JavaScript's ===, and Equal its ==. Truthy takes no literal.
const (
	Truthy Operator = iota
	Identical
	Equal
	Less
	Greater
	AtMost
	AtLeast
	StartsWith
	EndsWith
	Includes
)

type answer uint8

const (
	dontKnow answer = iota
	no
	yes
)

func sure(b bool) answer {
	if b {
		return yes
	}
	return no
}

func (t *Test) apply(v Value) answer {
	if v.Kind == Unknown {
		return dontKnow
	}
	if t.TypeOf {
		v = Value{Kind: String, Text: typeNames[v.Kind]}
	}
	switch t.Operator {
	case Truthy:
		return sure(v.Kind == Object || v.Number != 0 || v.Text != "")
	case Identical:
		return sure(v == t.Literal)
	case Equal:
		return looselyEqual(v, t.Literal)
	case Less, Greater, AtMost, AtLeast:
		return ordered(v, t.Operator, t.Literal)
	}
	return contains(v, t.Operator, t.Literal)
}

func looselyEqual(v, literal Value) answer {
	switch {
	case v.isNullish() || literal.isNullish():
		return sure(v.isNullish() && literal.isNullish())
	case v.isNumeric() && literal.isNumeric():
		return sure(v.Number == literal.Number)
	case v.Kind == literal.Kind:
		return sure(v == literal)
	}
	return dontKnow
}

func ordered(v Value, operator Operator, literal Value) answer {
	switch {
	case v.Kind == Undefined:
		return no
	case !v.isNumeric() || !literal.isNumeric():
		return dontKnow
	case v.Number == literal.Number:
		return sure(operator == AtMost || operator == AtLeast)
	}
	return sure((v.Number < literal.Number) == (operator == Less || operator == AtMost))
}

func contains(v Value, operator Operator, literal Value) answer {
	switch {
	case v.Kind != String || literal.Kind != String:
		return dontKnow
	case operator == StartsWith:
		return sure(strings.HasPrefix(v.Text, literal.Text))
	case operator == EndsWith:
		return sure(strings.HasSuffix(v.Text, literal.Text))
	}
	return sure(strings.Contains(v.Text, literal.Text))
}
