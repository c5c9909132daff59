// Package sqlpp finds the SQL++ statements in a function's code and turns them into calls.
//
// It has no parser for either language. A statement begins with a verb where
// JavaScript could begin an expression, has that verb's outline, and ends at a
// semicolon. Text that could also be JavaScript has to pass a stricter reading,
// and if it is no more than a verb and an expression, as in "select (a);", it is
// a statement only if the script has no variable of that name.
package sqlpp

import (
	"maps"
	"slices"
	"strings"

	"millrace/schema"
)

// Statement is one inline statement.
type Statement struct {
	// Start and End are offsets in the code. End is just after the semicolon.
	Start, End int
	// Writes is the collection that DML names, or the zero keyspace. A table's has no bucket.
	Writes schema.Keyspace

	// verb is set if a variable of that name would make the text JavaScript.
	verb string
	// foreign is set if the text cannot be JavaScript.
	foreign bool
}

// UnclosedError is a statement without its semicolon.
type UnclosedError struct{ Start int }

func (*UnclosedError) Error() string {
	return `this SQL++ statement has no closing ";", which must follow it directly: assign its result to a variable to use it in an expression`
}

// Find returns the statements in order, or an *UnclosedError. globals are the
// variables that are declared outside the code.
func (d Dialect) Find(code string, globals []string) ([]Statement, error) {
	variables := words{}
	for _, name := range globals {
		variables[name] = true
	}
	// A variable can be used above its declaration, so a second reading may know better.
	first := newScanner(d, code, variables)
	if first.scan(); !slices.ContainsFunc(first.found, func(s Statement) bool { return variables[s.verb] }) {
		return first.result()
	}
	second := newScanner(d, code, variables)
	second.scan()
	return second.result()
}

// Variables returns the verbs that a piece of JavaScript uses as variables.
func Variables(code string) []string {
	s := newScanner(Couchbase, code, words{})
	s.scan()
	return slices.Collect(maps.Keys(s.variables))
}

// maxRereading bounds how many times over the code is read for candidates that come to nothing.
const maxRereading = 8

type scanner struct {
	javascript
	sql       Dialect
	candidate candidate
	// variables gains each verb that the code uses as a variable.
	variables words
	// found has an End of 0 for a statement that is not closed.
	found []Statement
	// parentheses are the offsets of those that directly precede the next token, and group.
	parentheses []int
	// allowance is how many more bytes may be read in vain. Once it is spent,
	// no candidate begins before readTo, where the last such reading ended.
	allowance, readTo int
}

func newScanner(sql Dialect, code string, variables words) *scanner {
	return &scanner{javascript: javascript{lexer: lexer{text: code}}, sql: sql, variables: variables, allowance: maxRereading * len(code)}
}

func (s *scanner) result() ([]Statement, error) {
	for _, statement := range s.found {
		if statement.End == 0 {
			return nil, &UnclosedError{statement.Start}
		}
	}
	return s.found, nil
}

func (s *scanner) scan() {
	for {
		before := s.javascript
		t := s.next()
		if t.kind == end {
			return
		}
		mayBegin := (!before.afterValue || t.startsLine) && !before.after(namingWords)
		if t.text == "(" && mayBegin && !before.after(controlWords) {
			s.parentheses = append(s.parentheses, t.start)
			continue
		}
		if verbs.has(t) && !s.afterName && (!mayBegin || !s.tryStatement(t, before.last)) {
			if next := s.peek(); next != ':' && (next != '(' || before.after(namingWords)) {
				s.variables[t.text] = true
			}
		}
		s.parentheses = s.parentheses[:0]
	}
}

// tryStatement passes over the statement that begins at verb, if there is one.
func (s *scanner) tryStatement(verb, before token) bool {
	if s.allowance < 0 && verb.start < s.readTo {
		return false
	}
	if !queryVerbs.has(verb) {
		s.parentheses = s.parentheses[:0]
	}
	c := &s.candidate
	c.read(s.sql, s.text, verb, len(s.parentheses))
	statement, ok := s.judge(c, before)
	if !ok || !c.closed {
		s.readTo = max(c.at, c.lookedTo)
		s.allowance -= s.readTo - verb.start
	}
	if !ok {
		return false
	}
	if c.enclosed > 0 {
		statement.Start = s.parentheses[len(s.parentheses)-c.enclosed]
		s.open = s.open[:len(s.open)-c.enclosed]
	}
	if s.at = c.last().end(); c.closed {
		s.at, statement.End, statement.Writes = c.at, c.at, c.written()
	}
	s.found = append(s.found, statement)
	s.last, s.afterValue = token{kind: punctuation, text: ";"}, false
	return true
}

func (s *scanner) judge(c *candidate, before token) (statement Statement, ok bool) {
	verb, likeness := c.tokens[0], c.likeness()
	statement = Statement{Start: verb.start, foreign: c.foreign}
	switch {
	case likeness == unlike:
		return statement, false
	case c.foreign:
		return statement, true
	case verb.end() == c.token(1).start && c.token(1).kind == punctuation:
		// Couchbase leaves select(a) alone.
		return statement, false
	case likeness == plain && c.closed:
		return statement, true
	}
	if statement.verb = verb.text; verb.text == "delete" {
		statement.verb = c.token(1).text
	}
	// Couchbase stops at a semicolon even if it lies in what SQL++ takes for a comment.
	hidesEnd := c.closed && strings.Contains(s.text[verb.start:c.at], "--") && strings.Contains(s.text[verb.start:c.at-1], ";")
	return statement, !s.variables[statement.verb] && before.text != "," && !hidesEnd && (c.closed || likeness == plain)
}
