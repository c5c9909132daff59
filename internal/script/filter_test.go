package script

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/schema"
)

func TestFiltered(t *testing.T) {
	const byType = `if (doc.type !== "x") return; log(1)`
	for _, c := range []struct {
		body, doc string
		filtered  bool
	}{
		{byType, `{"type":"y"}`, true},
		{byType, `{}`, true},
		{byType, ` { "type" : "x" } `, false},
		{byType, `{"inner":{"type":"x"}}`, true},
		{byType, `{"type":"x","type":"y"}`, true},
		{byType, `{"type":"y","type":"x"}`, false},
		{byType, `{"type":"y","t\u0079pe":"x"}`, false},
		{byType, `{"type":"x","t\u0079pe":"y"}`, true},
		{byType, `{"type":"\u0078"}`, false},
		{byType, `{"type":"\u0079"}`, true},
		{byType, `{"a\"type":"x"}`, true},
		{byType, `null`, false},
		{`if (!(doc.a === "x" && doc.b === false)) return` + "\n log(1)", `{"a":"x","b":0}`, true},
		{`if (!(doc.a === "x" && doc.b === false)) return` + "\n log(1)", `{"a":"x","b":false}`, false},
		{`if (meta.expiration === 0) return; log(1)`, `{}`, true},
		{`if (!meta.id.startsWith("p")) return; log(1)`, `{}`, true},
		{`if (doc.type === "x") { log(1) }`, `{"type":1}`, true},
		{`if (doc.type === "x") { log(1) } log(2)`, `{"type":1}`, false},
		{`"use strict"; var n = 0; if (doc.a) return; if (doc.b.c > 5) return; log(1)`, `{"b":{"c":6}}`, true},
		{`if (doc.b.c !== 5) return; log(1)`, `{}`, false},
		{`if (doc.type !== KIND) return; log(1)`, `{"type":"y"}`, true},
		{`if (doc.type !== KIND) return; var KIND; log(1)`, `{}`, false},
		{`if (doc.toString === undefined) return; log(1)`, `{}`, false},
		{`if (doc.a === undefined) return; let undefined = 1`, `{}`, false},
		{`if (doc.name !== "doc") return; function doc() {} log(1)`, `{}`, false},
		{`if (doc.type !== "x") return log(1)`, `{}`, false},
		{`if (doc.type !== "x") return; Object.prototype.type = "x"`, `{}`, false},
		{`if (doc.type !== "x") return; Object.freeze(doc[doc.key])`, `{}`, true},
	} {
		program, change := compile(t, updating(c.body), constant("KIND", `"x"`)), mutation(c.doc)
		assert.Equal(t, c.filtered, program.Filtered(change), "%s on %s", c.body, c.doc)
		assert.Zero(t, testing.AllocsPerRun(1, func() { program.Filtered(change) }))
	}
}

func TestFilterStandsDownWhenLoadingHasEffects(t *testing.T) {
	code := updating(`if (doc.type !== "x") return; log(1)`)
	assert.True(t, compile(t, code, headers(`var a = [1, {b: 2}], f = () => log(1)`)).Filtered(mutation(`{}`)))
	for _, option := range []option{
		footers(`OnUpdate = function () { log(1) }`),
		footers(`function OnUpdate() { log(1) }`),
		headers(`var key = "__proto__"; ({})[key].type = "x"`),
		constant("C", `(() => { var key = "__proto__"; ({})[key].type = "x" })()`),
	} {
		assert.False(t, compile(t, code, option).Filtered(mutation(`{}`)))
		assert.Len(t, run(t, code, `{}`, option).logs, 1)
	}
}

func TestFilterOnDelete(t *testing.T) {
	program := compile(t, `function OnDelete(meta, options) { if (!options.expired || meta.id !== "k") return; log(1) }`)
	assert.True(t, program.Filtered(&schema.Change{Key: []byte("k"), Op: schema.Deletion}))
	assert.True(t, program.Filtered(&schema.Change{Key: []byte("other"), Op: schema.Expiration}))
	assert.False(t, program.Filtered(&schema.Change{Key: []byte("k"), Op: schema.Expiration}))
}
