package outline

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"millrace/internal/script/jsonscan"
)

const (
	// maxExpansion is about how many bytes anchors may add to a file.
	maxExpansion = 16 << 20
	maxDepth     = 200

	nullTag, boolTag = "!!null", "!!bool"
)

type file struct {
	name   string
	budget int
	err    error
}

// Node is one value. Its methods note the file's first mistake, for Err, and return zero
// values after it. A key that is not given has a Node too, at the place of its parent.
type Node struct {
	file *file
	// node is nil for a key that is not given, which is then named by absent.
	node         *yaml.Node
	absent       string
	line, column int
}

func (f *file) at(node *yaml.Node) Node {
	n := Node{file: f, node: node, line: node.Line, column: node.Column}
	if node.Kind == yaml.AliasNode {
		n.node = node.Alias
	}
	if f.budget -= 1 + len(n.node.Value); f.budget < 0 {
		n.Failf("anchors make the file too large")
	}
	return n
}

// Err is the first mistake in the file.
func (n Node) Err() error { return n.file.err }

// Place is file:line:column.
func (n Node) Place() string { return fmt.Sprintf("%s:%d:%d", n.file.name, n.line, n.column) }

// Failf notes a mistake here.
func (n Node) Failf(format string, args ...any) {
	if n.file.err == nil {
		n.file.err = fmt.Errorf("%s: %s", n.Place(), fmt.Sprintf(format, args...))
	}
}

// Given is false for a key that is left out.
func (n Node) Given() bool { return n.node != nil }

// Required notes a key that is left out.
func (n Node) Required() Node {
	if !n.Given() {
		n.Failf("%s is missing", n.absent)
	}
	return n
}

// Optional takes a key with no value, as when all that it had is commented out, for one that is left out.
func (n Node) Optional() Node {
	if n.Null() {
		n.node = nil
	}
	return n
}

// IsList reports a sequence.
func (n Node) IsList() bool { return n.Given() && n.node.Kind == yaml.SequenceNode }

// Null reports a key that has no value.
func (n Node) Null() bool { return n.Given() && n.node.ShortTag() == nullTag }

func (n Node) is(kind yaml.Kind, what string) bool {
	if n.Given() && (n.node.Kind != kind || n.Null()) {
		n.Failf("this must be %s", what)
	} else if n.Given() && n.node.Style&yaml.TaggedStyle != 0 && n.node.Tag != "!!str" {
		n.Failf("a value that starts with ! needs quotes")
	}
	return n.Given() && n.Err() == nil
}

// Items returns the values of a list.
func (n Node) Items() (items []Node) {
	if n.is(yaml.SequenceNode, "a list; [] is an empty one") {
		for _, item := range n.node.Content {
			items = append(items, n.file.at(item))
		}
	}
	return items
}

// Pair is a key with its value.
type Pair struct {
	Name       string
	Key, Value Node
}

// Pairs returns keys and values in the file's order.
func (n Node) Pairs() (pairs []Pair) {
	if !n.is(yaml.MappingNode, "keys with their values") {
		return nil
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.node.Content, 2) {
		key := n.file.at(pair[0])
		name := key.Text()
		if pair[0].ShortTag() == "!!merge" {
			key.Failf("<< is not supported: an anchor can stand only for a whole value")
		} else if seen[name] {
			key.Failf("%q is given twice", name)
		}
		seen[name] = true
		pairs = append(pairs, Pair{name, key, n.file.at(pair[1])})
	}
	return pairs
}

var plainKey = regexp.MustCompile(`^[\w.-]{1,40}$`)

// Only notes any key but the given ones.
func (n Node) Only(keys ...string) Node {
	for _, pair := range n.Pairs() {
		if list := strings.Join(keys, ", "); !plainKey.MatchString(pair.Name) {
			// This may be a key run together with its secret.
			pair.Key.Failf("unknown key: the keys here are %s, each followed by a colon and a space", list)
		} else if !slices.Contains(keys, pair.Name) {
			pair.Key.Failf("unknown key %q: the keys here are %s", pair.Name, list)
		}
	}
	return n
}

// Get returns the value of a key, or of a list's index.
func (n Node) Get(key string) Node {
	if index, err := strconv.Atoi(key); err == nil && n.IsList() && index >= 0 && index < len(n.node.Content) {
		return n.file.at(n.node.Content[index])
	}
	if n.Given() && n.node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.node.Content, 2) {
			if pair[0].Value == key {
				return n.file.at(pair[1])
			}
		}
	}
	n.node, n.absent = nil, key
	return n
}

// Among returns those of the keys that are given.
func (n Node) Among(keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !n.Get(key).Given() })
}

// Mentions reports whether any of the keys is there, in whatever case.
func (n Node) Mentions(keys ...string) bool {
	if n.Given() && n.node.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.node.Content, 2) {
			if slices.Contains(keys, strings.ToLower(pair[0].Value)) {
				return true
			}
		}
	}
	return false
}

// Text returns a value as it is written, so that 007 stays that.
func (n Node) Text() string {
	if n.is(yaml.ScalarNode, "one value; quote it if it starts with [, { or #, or has a colon") {
		return n.node.Value
	}
	return ""
}

// Bool is false for a key that is left out.
func (n Node) Bool() bool {
	text := n.Text()
	if n.Given() && n.node.ShortTag() != boolTag {
		n.Failf("this must be true or false")
	}
	return strings.EqualFold(text, "true")
}

var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)

// JSON keeps the order of keys and the digits of numbers. It is nil for a key that is left out.
func (n Node) JSON() json.RawMessage {
	if !n.Given() {
		return nil
	}
	return n.appendJSON(nil, 0)
}

func (n Node) appendJSON(text []byte, depth int) []byte {
	if depth > maxDepth {
		n.Failf("values are nested more than %d deep", maxDepth)
	}
	switch {
	case n.Null() || n.Err() != nil:
		return append(text, "null"...)
	case n.IsList():
		text = append(text, '[')
		for _, item := range n.Items() {
			text = append(item.appendJSON(text, depth+1), ',')
		}
		return closed(text, ']')
	case n.node.Kind == yaml.MappingNode:
		text = append(text, '{')
		for _, pair := range n.Pairs() {
			text = append(pair.Value.appendJSON(append(jsonscan.AppendQuoted(text, pair.Name), ':'), depth+1), ',')
		}
		return closed(text, '}')
	}
	switch value, tag := n.Text(), n.node.ShortTag(); {
	case tag == boolTag:
		return strconv.AppendBool(text, n.Bool())
	case n.node.Style == 0 && jsonNumber.MatchString(value):
		return append(text, value...)
	case tag == "!!int" || tag == "!!float":
		n.Failf("%s could be a number or text: quote it, or write the number as JSON would", value)
	}
	return jsonscan.AppendQuoted(text, n.node.Value)
}

// closed puts the bracket in place of the last comma, if there is one.
func closed(text []byte, bracket byte) []byte {
	if last := len(text) - 1; text[last] == ',' {
		text = text[:last]
	}
	return append(text, bracket)
}
