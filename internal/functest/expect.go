package functest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"millrace/internal/outline"
)

// The keys of an expect step.
const writes, documents, logs, calls, queries, timers, errorsKind = "writes", "documents", "logs", "curl", "queries", "timers", "errors"

var (
	kinds = []string{errorsKind, writes, documents, logs, calls, queries, timers}
	// fieldsOf has the kinds whose items are objects. The others are lines of text.
	fieldsOf = map[string][]string{
		writes:    {"in", "id", "doc", "base64", "deleted", "expiry"},
		documents: {"in", "id", "doc", "base64", "deleted", "expiry"},
		calls:     {"method", "url", "headers", "body"},
		queries:   {"statement", "params"},
		timers:    {"callback", "reference", "due", "context"},
	}
)

// expectation is the whole list of one kind.
type expectation struct {
	Kind, Place string
	Items       []item
}

type item struct {
	Place string
	Value json.RawMessage
	// Document is where to look, for an item of documents.
	Document document
}

// expectations always has one for errors, so that no failure passes unnoticed.
func (r reader) expectations(node outline.Node) (all []expectation) {
	if len(node.Only(kinds...).Among(kinds...)) == 0 {
		node.Failf("this expects nothing: give one of %s. For example, writes: [] expects no write", strings.Join(kinds, ", "))
	}
	for _, kind := range kinds {
		if list := node.Get(kind); list.Given() || kind == errorsKind {
			items := each(list, func(node outline.Node) item { return r.item(kind, node) })
			if all = append(all, expectation{kind, list.Place(), items}); kind == documents && items == nil {
				list.Failf("this expects nothing: list the documents to look at")
			}
		}
	}
	return all
}

func (r reader) item(kind string, node outline.Node) item {
	wanted, fields := item{Place: node.Place()}, map[string]any{}
	if fieldsOf[kind] == nil {
		wanted.Value, _ = json.Marshal(fragment(node)) // Text always encodes.
		return wanted
	}
	for _, pair := range node.Only(fieldsOf[kind]...).Pairs() {
		fields[pair.Name] = r.field(pair.Name, pair.Value)
	}
	if kind == documents {
		wanted.Document = r.address(node)
	}
	if _, said := fields["deleted"]; !said && (kind == writes || kind == documents) {
		fields["deleted"] = false
	}
	wanted.Value, _ = json.Marshal(fields) // These are text, or JSON already.
	return wanted
}

func fragment(node outline.Node) string {
	if strings.TrimSpace(node.Text()) == "" {
		node.Failf("empty text would match anything")
	}
	return node.Text()
}

// field spells a value as an effect does.
func (r reader) field(name string, node outline.Node) any {
	switch name {
	case "doc", "body", "params", "context":
		return node.JSON()
	case "in":
		return r.keyspace(node).String()
	case "deleted":
		return node.Bool()
	case "method":
		return strings.ToUpper(node.Text())
	case "statement":
		return oneLine(fragment(node))
	case "headers":
		headers := map[string]string{}
		for _, header := range node.Pairs() {
			headers[strings.ToLower(header.Name)] = header.Value.Text()
		}
		return headers
	case "expiry", "due":
		if node.Null() {
			return nil
		}
		return formatTime(readTime(node))
	}
	return node.Text()
}

func (w *world) check(expectations []expectation) []Failure {
	var d differ
	for _, e := range expectations {
		actual := w.actual(e)
		for i := range max(len(e.Items), len(actual)) {
			path := fmt.Sprintf("%s[%d]", e.Kind, i)
			if d.place = e.Place; i >= len(e.Items) {
				d.add(path, nothing{}, actual[i])
				continue
			}
			d.place = e.Items[i].Place
			d.item(path, decoded(e.Items[i].Value), at(actual, i))
		}
	}
	return d.failures
}

func (w *world) actual(e expectation) (actual []any) {
	switch e.Kind {
	case timers:
		return w.pendingTimers()
	case documents:
		for _, wanted := range e.Items {
			at := address{wanted.Document.In, wanted.Document.ID}
			actual = append(actual, describe(at, w.versions[at]))
		}
		return actual
	}
	return w.effects[e.Kind]
}

// item looks only at the fields that are expected, and for a part of a line.
func (d *differ) item(path string, expected, actual any) {
	part, isLine := expected.(string)
	if line, _ := actual.(string); isLine && strings.Contains(line, part) {
		return
	}
	wanted, _ := expected.(map[string]any)
	found, isObject := actual.(map[string]any)
	if !isObject {
		d.add(path, expected, actual)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if name == "statement" || name == "headers" {
			d.item(path+"."+name, wanted[name], found[name])
		} else {
			d.whole(path+"."+name, wanted[name], under(found, name))
		}
	}
}
