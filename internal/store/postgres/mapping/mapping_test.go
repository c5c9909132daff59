package mapping

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/jsonscan"
)

// order is a row of about 500 bytes.
func order(t testing.TB) (*Table, [][]byte) {
	var columns []Column
	var values [][]byte
	add := func(name string, k kind, value string) {
		columns, values = append(columns, Column{Name: name, Type: &Type{kind: k}}), append(values, []byte(value))
	}
	add("id", exactKind, "1234567")
	add("customer", textKind, "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
	add("total", exactKind, "199.90")
	add("paid", boolKind, "t")
	add("created_at", instantKind, "2024-02-03 04:05:06.789012+00")
	add("note", textKind, strings.Repeat("some words ", 20))
	add("lines", jsonKind, "["+strings.Repeat(`{"sku": "a-1", "n": 2}, `, 6)+"null]")
	table, err := NewTable(columns, []string{"id"})
	require.NoError(t, err)
	return table, values
}

func TestAPlainRowIsMappedWithoutAllocating(t *testing.T) {
	table, values := order(t)
	buffer := make([]byte, 0, 1024)
	assert.Zero(t, testing.AllocsPerRun(10, func() { buffer = table.AppendDocument(table.AppendKey(buffer[:0], values), values) }))
}

func BenchmarkRow(b *testing.B) {
	table, values := order(b)
	var key, document []byte
	for b.Loop() {
		key, document = table.AppendKey(key[:0], values), table.AppendDocument(document[:0], values)
		CAS(document)
	}
}

// A value can be older than what is known of its type.
func FuzzAStructureIsAlwaysJSON(f *testing.F) {
	for _, seed := range []string{`{a,"b\"",NULL}`, `{{a},{}`, `(a,"b""")`, `(a)`, `(a,b,c)`, `["a",)`, `{[a,b),}`, `{"\`, ""} {
		f.Add(seed)
	}
	text := &Type{delimiter: ','}
	span := &Type{kind: rangeKind, element: text}
	types := []*Type{span, {kind: arrayKind, element: text}, {kind: multirangeKind, element: span},
		{kind: compositeKind, fields: labelled([]Column{{Name: "a", Type: text}, {Name: "b", Type: text}})}}
	f.Fuzz(func(t *testing.T, value string) {
		for _, structure := range types {
			assert.True(t, jsonscan.Valid(string(structure.AppendJSON(nil, bytesOf(value)))))
		}
	})
}
