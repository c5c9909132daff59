// Package outline reads YAML and JSON that people write by hand. It is strict, keeps
// numbers exact, and gives every mistake its file, line and column.
package outline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"millrace/internal/usertext"
)

// Read parses a file.
func Read(path string) (Node, error) {
	text, err := usertext.ReadFile(path)
	if err != nil {
		return Node{}, err
	}
	return Parse(path, text)
}

// Parse reads JSON if the name ends in .json, and otherwise YAML.
func Parse(name string, text []byte) (Node, error) {
	parse := parseYAML
	if strings.EqualFold(filepath.Ext(name), ".json") {
		parse = parseJSON
	}
	root, err := parse(text)
	if err != nil {
		return Node{}, Placed(name, err)
	}
	return (&file{name: name, budget: maxExpansion + 8*len(text)}).at(root), nil
}

var placeInWords = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+)(?:, column (\d+))?: )?`)

// Placed rewrites "line 1, column 2: cause" as "name:1:2: cause".
func Placed(name string, err error) error {
	found := placeInWords.FindStringSubmatch(err.Error())
	return fmt.Errorf("%s: %s", strings.TrimRight(name+":"+found[1]+":"+found[2], ":"), err.Error()[len(found[0]):])
}

// slips are hard to see, and the parser's words do not name them.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`(?m)^ *\t`), "a tab: indent with spaces, not tabs"},
	{regexp.MustCompile("(?m)^```"), "a Markdown fence: remove it"},
	{regexp.MustCompile("\u00a0"), "a no-break space: type a plain one"},
}

// ExplainYAML adds the likely cause to a syntax error, and keeps values out of it.
func ExplainYAML(text []byte, err error) error {
	if strings.Contains(err.Error(), "unknown anchor") {
		// The parser would quote the value, which may be a secret.
		return errors.New("a value that starts with * needs quotes, unless it names an anchor")
	}
	for _, slip := range slips {
		if at := slip.pattern.FindIndex(text); at != nil {
			return fmt.Errorf("%w; line %d has %s", err, bytes.Count(text[:at[0]], []byte("\n"))+1, slip.advice)
		}
	}
	return err
}

func parseYAML(text []byte) (*yaml.Node, error) {
	var first, more yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	switch err := decoder.Decode(&first); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("the file is empty")
	case err != nil:
		return nil, ExplainYAML(text, err)
	}
	for {
		if err := decoder.Decode(&more); errors.Is(err, io.EOF) {
			return first.Content[0], nil
		} else if err != nil {
			return nil, err
		} else if more.Content[0].ShortTag() != nullTag {
			return nil, fmt.Errorf("line %d: the file goes on after a --- line: put everything before it", more.Line)
		}
	}
}

// jsonReader exists because YAML's parser refuses some of JSON's escapes.
type jsonReader struct {
	*json.Decoder
	text                 []byte
	offset, line, column int
}

func parseJSON(text []byte) (*yaml.Node, error) {
	if err := usertext.DecodeJSON(text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	r := &jsonReader{Decoder: json.NewDecoder(bytes.NewReader(text)), text: text, line: 1, column: 1}
	r.UseNumber()
	return r.value(), nil
}

// value needs valid text.
func (r *jsonReader) value() *yaml.Node {
	start := len(r.text) - len(bytes.TrimLeft(r.text[r.InputOffset():], " \t\r\n,:"))
	for _, b := range r.text[r.offset:start] {
		if b == '\n' {
			r.line, r.column = r.line+1, 1
		} else if utf8.RuneStart(b) {
			r.column++
		}
	}
	r.offset = start
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line, Column: r.column}
	token, _ := r.Token()
	switch token := token.(type) {
	case json.Delim:
		if node.Kind = yaml.SequenceNode; token == '{' {
			node.Kind = yaml.MappingNode
		}
		for r.More() {
			node.Content = append(node.Content, r.value())
		}
		_, _ = r.Token()
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case nil:
		node.Value = "null"
	default:
		node.Value = fmt.Sprint(token)
	}
	return node
}
