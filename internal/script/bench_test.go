package script

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

// discardHost answers every read with one document and drops every write.
type discardHost struct {
	Host
	body []byte
}

func (h discardHost) Read(Address, Read) (store.Document, error) {
	return store.Document{Body: h.body, JSON: true}, nil
}
func (discardHost) Write(Address, Write) (uint64, error) { return 1, nil }
func (discardHost) Log([]byte)                           {}

// orders makes documents of about size bytes; one in twenty is of type "rare".
func orders(t testing.TB, size int, pretty bool) []*schema.Change {
	random := rand.New(rand.NewPCG(1, 2))
	words := strings.Fields("amber delivery north quickly street payment yellow box of the returned")
	phrase := func(n int) string {
		picked := make([]string, n)
		for i := range picked {
			picked[i] = words[random.IntN(len(words))]
		}
		return strings.Join(picked, " ")
	}
	changes := make([]*schema.Change, 200)
	for i := range changes {
		kind := "order"
		if i%20 == 0 {
			kind = "rare"
		}
		text := fmt.Sprintf(`{"id":%d,"x":%d,"name":%q,"active":true,"type":%q,"ip":"7.12.60.%d",`+
			`"address":{"street":%q,"zip":"02102"},"tags":["a","bc"]`, 80927079070+i, random.IntN(1e4), phrase(2), kind, i, phrase(3))
		for n := 0; len(text) < size-20; n++ {
			values := []string{fmt.Sprintf("%q", phrase(1+random.IntN(8))), fmt.Sprint(float64(random.IntN(1e6)) / 100),
				fmt.Sprintf(`{"sku":%q,"count":%d}`, phrase(2), n)}
			text += fmt.Sprintf(`,"%s_%d":%s`, phrase(1), n, values[n%len(values)])
		}
		changes[i] = mutation(text + "}")
		changes[i].Key = fmt.Appendf(nil, "order::%d", i)
		if pretty {
			var indented bytes.Buffer
			require.NoError(t, json.Indent(&indented, changes[i].Body, "", "  "))
			changes[i].Body = indented.Bytes()
		}
	}
	return changes
}

func BenchmarkRun(b *testing.B) {
	const enrich = `doc.a = doc.x * 2; doc.b = meta.id; dst[meta.id] = doc`
	for _, c := range []struct {
		name, body    string
		size          int
		pretty, plain bool
	}{
		{name: "transform-500B", size: 500, body: `doc.a = doc.x * 2; doc.b = meta.id`},
		{name: "enrich-1KB", size: 1000, body: enrich},
		{name: "enrich-1KB-pretty", size: 1000, body: enrich, pretty: true},
		{name: "enrich-1KB-plain", size: 1000, body: enrich, plain: true},
		{name: "enrich-16KB", size: 16000, body: enrich},
		{name: "stringify-1KB", size: 1000, body: `doc.a = doc.x * 2; JSON.stringify(doc)`},
		{name: "walk-1KB", size: 1000, body: `(function walk(x) { if (typeof x === "object") for (var k in x) walk(x[k]) })(doc)`},
		{name: "redact-1KB", size: 1000, body: `dst["p::" + doc.id] = {type: "p", name: doc.name, id: doc.id, address: doc.address}`},
		{name: "lookup-1KB", size: 1000, body: `doc.customer = ro[doc.name].address; dst[meta.id] = doc`},
		{name: "upsert-1KB", size: 1000, body: `doc.a = doc.x * 2; couchbase.upsert(dst, meta, doc)`},
		{name: "get-replace-1KB", size: 1000, body: `var r = couchbase.get(dst, meta); r.doc.a = 1; couchbase.replace(dst, r.meta, r.doc)`},
		{name: "mutateIn-1KB", size: 1000, body: `couchbase.mutateIn(src, meta, [couchbase.MutateInSpec.upsert("a", doc.x * 2)])`},
	} {
		b.Run(c.name, func(b *testing.B) {
			changes := orders(b, c.size, c.pretty)
			program := compile(b, updating(c.body))
			if c.plain {
				program.plan = plan{}
			}
			runtime, err := program.NewRuntime(discardHost{body: changes[0].Body})
			require.NoError(b, err)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := runtime.Run(changes[i%len(changes)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkFiltered(b *testing.B) {
	for _, c := range []struct{ name, condition string }{
		{"type-1KB", `doc.type !== "rare"`},
		{"nested-1KB", `doc.address.zip !== "10001"`},
		{"key-prefix", `!meta.id.startsWith("user::")`},
	} {
		b.Run(c.name, func(b *testing.B) {
			changes := orders(b, 1000, false)
			program := compile(b, updating("if ("+c.condition+") return; log(1)"))
			require.True(b, program.Filtered(changes[1]))
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				program.Filtered(changes[i%len(changes)])
			}
		})
	}
}

func BenchmarkNewRuntime(b *testing.B) {
	program := compile(b, updating(`dst[meta.id] = doc`))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := program.NewRuntime(discardHost{}); err != nil {
			b.Fatal(err)
		}
	}
}
