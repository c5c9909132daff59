// Package filter evaluates a handler's leading tests on a change's bytes,
// without JavaScript and without allocating.
//
// An answer is exact or "don't know", which includes everything that would throw.
// It relies on the store's word that a JSON body is valid.
package filter

import (
	"millrace/internal/script/jsonscan"
	"millrace/schema"
)

// Step is a node of a decision graph, which ends in Run or Skip.
type Step struct {
	test    Test
	yes, no *Step
}

var (
	// Run is reached when the handler may have something to do.
	Run = &Step{}
	// Skip is reached when the handler would return with no effect.
	Skip = &Step{}
)

// NewStep returns a step that branches on a test.
func NewStep(test Test, yes, no *Step) *Step { return &Step{test, yes, no} }

// Skips reports whether the change is sure to lead to Skip.
func (s *Step) Skips(change *schema.Change) bool {
	for s.yes != nil {
		switch s.test.on(change) {
		case yes:
			s = s.yes
		case no:
			s = s.no
		default:
			return false
		}
	}
	return s == Skip
}

// Subject is one of a handler's arguments.
type Subject uint8

// The arguments that a Test can look into.
const (
	Doc Subject = iota
	Meta
	Options
)

// Test applies an operator to one property of an argument and a literal.
type Test struct {
	Subject Subject
	Path    []Field
	// TypeOf puts the property's typeof in the property's place.
	TypeOf   bool
	Operator Operator
	Literal  Value
}

func (t *Test) on(change *schema.Change) answer {
	if t.Subject == Doc {
		if !change.JSON {
			return dontKnow
		}
		return t.onDocument(jsonscan.Borrow(change.Body))
	}
	if len(t.Path) != 1 {
		return dontKnow
	}
	switch name := t.Path[0].name; {
	case t.Subject == Meta:
		return t.apply(MetaField(change, name))
	case name == "expired":
		return t.apply(Bool(change.Op == schema.Expiration))
	}
	return dontKnow
}

// MetaField returns one of meta's fields that need no formatting, or an Unknown value.
func MetaField(change *schema.Change, name string) Value {
	live := change.Op == schema.Mutation
	var number uint64
	switch name {
	case "id":
		return Value{Kind: String, Text: jsonscan.Borrow(change.Key)}
	case "datatype":
		if live && !change.JSON {
			return Value{Kind: String, Text: "binary"}
		}
		return Value{Kind: String, Text: "json"}
	case "operation":
		return Value{Kind: String, Text: change.Operation()}
	case "flags":
		if live {
			number = uint64(change.Flags)
		}
	case "expiration":
		if live {
			number = uint64(change.Expiry)
		}
	case "vb":
		number = uint64(change.Partition)
	case "seq":
		number = change.Seq
	default:
		return Value{}
	}
	return Value{Kind: Number, Number: float64(number)}
}
