// Package usertext reads the text and JSON that people save, says where it is wrong, and shortens it.
package usertext

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrNotUTF8 is text in a legacy encoding, which would be misread if it were let through.
var ErrNotUTF8 = errors.New("the text is not UTF-8: save it as UTF-8")

// NewReader obeys and drops a byte order mark. Other input passes unchanged.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadAll returns all of r as UTF-8.
func ReadAll(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(NewReader(r))
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d: %w", number, ErrNotUTF8)
		}
	}
	return text, nil
}

// ReadFile returns a file as UTF-8. Its errors name the file.
func ReadFile(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, err = ReadAll(bytes.NewReader(data)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// DecodeJSON is json.Unmarshal with errors that name the line and column, or the field.
func DecodeJSON(text []byte, into any) error {
	err := json.Unmarshal(text, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := text[:max(syntax.Offset-1, 0)]
		column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
		return fmt.Errorf("line %d, column %d: not valid JSON: %w", bytes.Count(before, []byte("\n"))+1, column, err)
	}
	return ExplainJSON(err)
}

// DecodeOneOrMany reads an object or an array of them.
func DecodeOneOrMany[T any](text []byte) ([]T, error) {
	items := make([]T, 1)
	var into any = &items[0]
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")) {
		into = &items
	}
	err := DecodeJSON(text, into)
	return items, err
}

// ExplainJSON words an error of encoding/json without Go's type names.
func ExplainJSON(err error) error {
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	field := mismatch.Field
	if field == "" {
		field = "the value"
	}
	return fmt.Errorf("%s is a JSON %s, but must be %s", field, mismatch.Value, describe(mismatch.Type))
}

func describe(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.String || t == reflect.TypeFor[[]byte]():
		return "a string"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.Slice:
		return "an array"
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return "an object"
	}
	return "a whole number that fits " + t.Kind().String()
}
