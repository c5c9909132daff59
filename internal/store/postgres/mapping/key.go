package mapping

import (
	"fmt"
	"strings"

	"millrace/internal/script/jsonscan"
)

// AppendKey appends a row's key. For one column that is its value in the document, without
// the quotes of a string. For several it is a JSON array. Only the key's values are read.
func (t *Table) AppendKey(dst []byte, values [][]byte) []byte {
	if len(t.Key) == 1 {
		return t.Columns[t.Key[0]].Type.appendKey(dst, values[t.Key[0]])
	}
	dst = append(dst, '[')
	for _, place := range t.Key {
		dst = t.Columns[place].Type.AppendJSON(separate(dst, '['), values[place])
	}
	return append(dst, ']')
}

func (t *Type) appendKey(dst, value []byte) []byte {
	if t.kind == textKind || t.kind == exactKind {
		return append(dst, value...)
	}
	start := len(dst)
	if dst = t.AppendJSON(dst, value); dst[start] == '"' && t.kind != jsonKind {
		return append(dst[:start], jsonscan.Unquote(string(dst[start:]))...)
	}
	return dst
}

// KeyValues returns the value of each of a key's columns. They may point into key.
func (t *Table) KeyValues(key []byte) ([][]byte, error) {
	text := jsonscan.Borrow(key)
	if len(t.Key) == 1 {
		column := &t.Columns[t.Key[0]]
		if column.Type.kind >= arrayKind && jsonscan.Valid(text) {
			value, err := column.Text(strings.TrimSpace(text))
			return [][]byte{value}, err
		}
		return [][]byte{notNull(key)}, nil
	}
	var parts []string
	if jsonscan.Valid(text) && text[0] == '[' {
		parts = elements(text)
	}
	if len(parts) != len(t.Key) {
		return nil, fmt.Errorf("the key must be a JSON array with a value for each of %s", strings.Join(t.KeyNames(), ", "))
	}
	values := make([][]byte, len(parts))
	for i, part := range parts {
		var err error
		if values[i], err = t.Columns[t.Key[i]].Text(part); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func notNull(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}
