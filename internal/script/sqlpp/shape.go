package sqlpp

import (
	"slices"
	"strings"

	"millrace/schema"
)

// likeness is how much a candidate looks like a statement.
type likeness uint8

const (
	unlike likeness = iota
	// faint is a verb and an expression, which a variable of that name would explain as well.
	faint
	// plain has the keywords and names of a statement in their places.
	plain
)

func likenessIf(fits bool, then likeness) likeness {
	if fits {
		return then
	}
	return unlike
}

func (c *candidate) likeness() likeness {
	second := c.token(1)
	switch verb := strings.ToLower(c.tokens[0].text); verb {
	case "select":
		from := c.clause("from")
		named := from >= 0 && from+1 < len(c.clauses) && c.clauses[from+1].isName() && !c.clauses[from+1].startsLine &&
			(from+2 == len(c.clauses) || c.clauses[from+2].text != "(")
		return max(likenessIf(named, plain), likenessIf(second.kind != end, faint))
	case "from":
		return likenessIf(c.clause("select") > 0, faint)
	case "with":
		listsColumns := c.dialect == Postgres && c.foreign && c.clause("as") > 0
		return likenessIf(second.isName() && (c.token(2).is("as") || c.token(3).is("as") || listsColumns), plain)
	case "insert", "upsert", "merge", "delete", "update":
		path, next := c.target()
		switch {
		case path == nil:
			return unlike
		case verb == "update":
			sets := c.clause("set") > 0 || c.clause("unset") > 0 || second.is("statistics")
			return likenessIf(sets && (next.isName() || c.foreign), plain)
		case verb == "delete":
			return likenessIf(next.isName() || next.kind == end || c.foreign, plain)
		}
		return likenessIf(next.isName() || next.text == "(" || c.foreign, plain)
	case "explain", "advise", "prepare":
		return likenessIf(slices.ContainsFunc(c.tokens[1:], func(t token) bool { return verbs.has(t) || t.is("function") }), faint)
	case "grant":
		return likenessIf(c.clause("to") > 0, faint)
	case "revoke":
		return likenessIf(c.clause("from") > 0, faint)
	case "execute", "infer":
		return likenessIf(second.kind != end, faint)
	}
	sameLine := second.kind == word && !second.startsLine && c.foreign
	return likenessIf((sameLine || definedThings.has(second)) && c.token(2).isName(), faint)
}

// clause returns the position of a keyword in clauses, or -1.
func (c *candidate) clause(keyword string) int {
	for i, t := range c.clauses {
		if t.is(keyword) && (i == 0 || c.clauses[i-1].text != ".") {
			return i
		}
	}
	return -1
}

// target returns the names of what DML writes, its namespace first, and the token after them.
func (c *candidate) target() (path []string, next token) {
	at := 2
	switch verb, second := c.tokens[0], c.token(1); {
	case verb.is("update"):
		at = 1
	case verb.is("delete") && second.is("from"):
	case (verb.is("insert") || verb.is("upsert") || verb.is("merge")) && second.is("into"):
	default:
		return nil, token{}
	}
	if c.dialect == Postgres && c.token(at).is("only") {
		at++
	}
	if c.token(at+1).text != ":" {
		path = []string{"default"}
	}
	for ; c.token(at).isName(); at += 2 {
		path = append(path, c.unquote(c.token(at)))
		if next = c.token(at + 1); next.text != "." && next.text != ":" {
			return path, next
		}
	}
	return nil, token{}
}

func (c *candidate) unquote(name token) string {
	if name.kind == word && c.dialect == Postgres {
		return strings.ToLower(name.text)
	} else if name.kind == word {
		return name.text
	}
	quote := name.text[:1]
	return strings.ReplaceAll(strings.TrimSuffix(name.text[1:], quote), quote+quote, quote)
}

// written returns the zero keyspace unless the statement is DML that names a collection.
func (c *candidate) written() schema.Keyspace {
	path, _ := c.target()
	switch {
	case path == nil || !strings.EqualFold(path[0], "default") || len(path) == 2 && path[1] != "" && path[1][0] == '$':
	case c.tokens[0].is("update") && c.token(1).is("statistics") && c.clause("set") < 0 && c.clause("unset") < 0:
	case c.dialect == Postgres && len(path) == 2:
		return schema.Keyspace{Scope: defaultSchema, Collection: path[1]}
	case c.dialect == Postgres:
		return schema.Keyspace{Scope: path[len(path)-2], Collection: path[len(path)-1]}
	case len(path) == 2:
		return schema.NewKeyspace(path[1], "", "")
	case len(path) == 4:
		return schema.NewKeyspace(path[1], path[2], path[3])
	}
	return schema.Keyspace{}
}

// MayWrite reports false only for a statement that is sure to be a query.
// It cannot see into the functions that one calls.
func (d Dialect) MayWrite(statement string) bool {
	l := lexer{text: statement, dialect: d}
	t := l.nextSQL()
	for t.text == "(" {
		t = l.nextSQL()
	}
	if !readingVerbs.has(t) {
		return true
	}
	for last := t; t.kind != end; last, t = t, l.nextSQL() {
		if writingWords.has(t) && last.text != "." || last.text == ";" {
			return true
		}
	}
	return false
}
