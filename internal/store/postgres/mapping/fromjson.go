package mapping

import (
	"fmt"
	"slices"

	"millrace/internal/script/jsonscan"
)

// elements splits a valid array.
func elements(array string) (all []string) {
	s := jsonscan.Scanner{Text: array}
	for i, more := s.First(0, ']'); more; {
		end := s.Value(i, 1)
		all = append(all, array[i:end])
		i, more = s.Next(end, ']')
	}
	return all
}

// Text is Type.Text, except that null is JSON's own in a JSON column that cannot be NULL.
func (c *Column) Text(json string) ([]byte, error) {
	if c.NotNull && c.Type.kind == jsonKind {
		return bytesOf(json), nil
	}
	value, err := c.Type.Text(json)
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", c.Name, err)
	}
	return value, nil
}

// Text returns what the server reads as a valid JSON value with no space around it.
// The result may point into json. Whether the type has such a value is for the server to say.
func (t *Type) Text(json string) ([]byte, error) {
	switch first := json[0]; {
	case first == 'n':
		return nil, nil
	case t.kind == jsonKind:
	case first == '"':
		return bytesOf(jsonscan.Unquote(json)), nil
	case first == '[' && (t.kind == arrayKind || t.kind == multirangeKind):
		return t.appendList(nil, json)
	case first == '{' && t.kind == rangeKind:
		return t.rangeText(json)
	case first == '{' && t.kind == compositeKind:
		return t.compositeText(json)
	}
	return bytesOf(json), nil
}

func (t *Type) appendList(dst []byte, json string) (_ []byte, err error) {
	dst = append(dst, '{')
	for i, element := range elements(json) {
		if i > 0 {
			dst = append(dst, t.element.delimiter)
		}
		switch {
		case t.kind == multirangeKind:
			var span []byte
			span, err = t.element.Text(element)
			dst = append(dst, span...)
		case element[0] == '[' && !t.element.mayBeArray():
			dst, err = t.appendList(dst, element)
		default:
			dst, err = t.element.appendItem(dst, element, "NULL")
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// appendItem appends a value inside a structure. One that is missing is null.
func (t *Type) appendItem(dst []byte, json, null string) ([]byte, error) {
	if json == "" || json == "null" {
		return append(dst, null...), nil
	}
	value, err := t.Text(json)
	dst = append(dst, '"')
	for _, c := range value {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"'), err
}

// pick returns the named fields of an object, which may have no other.
func (t *Type) pick(object string, names ...string) ([]string, error) {
	values := make([]string, len(names))
	for name, value := range jsonscan.Fields(object) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("type %s has no field %q", t.SQL, name)
		}
		values[i] = value
	}
	return values, nil
}

func (t *Type) rangeText(json string) ([]byte, error) {
	parts, err := t.pick(json, "lower", "upper", "bounds")
	if err != nil {
		return nil, err
	}
	bounds := parts[2]
	if bounds == "" {
		bounds = `"[)"`
	} else if !slices.Contains([]string{`"[)"`, `"[]"`, `"()"`, `"(]"`}, bounds) {
		return nil, fmt.Errorf(`a range's bounds are "[)", "[]", "()" or "(]", not %.20s`, bounds)
	}
	text, err := t.element.appendItem([]byte{bounds[1]}, parts[0], "")
	if err == nil {
		text, err = t.element.appendItem(append(text, ','), parts[1], "")
	}
	return append(text, bounds[2]), err
}

func (t *Type) compositeText(json string) ([]byte, error) {
	names := make([]string, len(t.fields))
	for i, field := range t.fields {
		names[i] = field.Name
	}
	values, err := t.pick(json, names...)
	text := []byte{'('}
	for i := 0; i < len(values) && err == nil; i++ {
		if i > 0 {
			text = append(text, ',')
		}
		text, err = t.fields[i].Type.appendItem(text, values[i], "")
	}
	return append(text, ')'), err
}
