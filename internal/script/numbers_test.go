package script

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNumbersKeepTheirTextUnlessComputed(t *testing.T) {
	// The first two items of list are the same float64.
	const list = `[9007199254740993,9007199254740992,1.50]`
	const doc = `{"id":18446744073709551615,"one":1.0,"list":` + list + `,"deep":{"e":1e3,"z":-0}}`
	for body, want := range map[string]string{
		`log(doc); dst.out = doc`:                                  doc,
		`src.copy = doc; var d = src.copy; log(d); dst.out = d`:    doc,
		`dst.out = {...doc}`:                                       doc,
		`dst.out = {key: doc.id, n: (x => x)(doc.one || 2)}`:       `{"key":18446744073709551615,"n":1.0}`,
		`doc.list.shift(); dst.out = doc.list`:                     `[9007199254740992,1.50]`,
		`dst.out = doc.list.reverse()`:                             `[1.50,9007199254740992,9007199254740993]`,
		`dst.out = [...new Map([[1, doc.id]]).values()]`:           `[18446744073709551615]`,
		`dst.out = [doc.one, 1, doc.one * 1, doc.deep.e + 0]`:      `[1.0,1,1,1000]`,
		`dst.out = [doc.list[0], 2 ** 53, doc.list[0] + 0]`:        `[9007199254740993,9007199254740992,9007199254740992]`,
		`dst.out = [Math.floor(doc.one), doc.one | 0, -(-doc.id)]`: `[1,1,18446744073709552000]`,
		`doc.deep.e = 1000; doc.deep.z++; dst.out = doc.deep`:      `{"e":1000,"z":1}`,
		`dst.out = [doc.one === 1, new Set([doc.one]).has(1)]`:     `[true,true]`,
		`dst.out = JSON.stringify(doc.deep) + doc.id`:              `"{\"e\":1000,\"z\":0}18446744073709552000"`,
	} {
		fast, _ := start(t, compile(t, updating(body)))
		for _, runtime := range []*Runtime{fast, startPlain(t, updating(body))} {
			require.NoError(t, runtime.Run(mutation(doc)))
			assert.Equal(t, want, runtime.host.(*memoryHost).docs["out"].body, body)
		}
	}
}

func TestSpliceKeepsUntouchedTextAndDropsSpace(t *testing.T) {
	const doc = "{\n  \"a\" : \"\\u00e9 \\/\",\n  \"b\" : [ 1.0 , { \"c\" : \" x \" } ],\n  \"d\" : 1\n}\n"
	host := run(t, updating(`doc.d++; doc.e = "new"; dst.out = doc`), doc)
	assert.Equal(t, stored{`{"a":"\u00e9 \/","b":[1.0,{"c":" x "}],"d":2,"e":"new"}`, true}, host.docs["out"])
}

func TestEditedDuplicateLeavesNoTwin(t *testing.T) {
	host := run(t, updating(`delete doc.ssn; doc.pin = 0; dst.out = doc`), `{"ssn":1,"pin":2,"ssn":3,"pin":4}`)
	assert.Equal(t, `{"pin":0}`, host.docs["out"].body)
}

func liveBytes() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapAlloc
}

func TestDocumentsThatWereReadAndDroppedAreNotKept(t *testing.T) {
	for name, body := range map[string]string{
		"a number in a large document": `{"price":1.50,"pad":"` + strings.Repeat("x", 100_000) + `"}`,
		"many members":                 `{` + strings.Repeat(`"a":0,`, 5000) + `"price":1.50}`,
	} {
		r, host := start(t, compile(t, updating(`
			const first = ro.item;
			for (let i = 0; i < 1000; i++) var last = ro.item.price;
			dst.out = [first.price, last]`)))
		host.docs["item"] = stored{body, true}
		var atTheEnd uint64
		host.before = func() error {
			if len(host.calls) == 1002 {
				atTheEnd = liveBytes()
			}
			return nil
		}
		before := liveBytes()
		require.NoError(t, r.Run(mutation(`{}`)))
		assert.Equal(t, "[1.50,1.50]", host.docs["out"].body)
		assert.InDelta(t, before, atTheEnd, 20<<20, name)
	}
}
