package script

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/sandbox/querytest"
)

func TestSearchBuilders(t *testing.T) {
	rig := newQueryRig(t, nil)
	for builder, want := range map[string]string{
		`match("a").operator("And").field("f").analyzer("x").prefixLength(1).fuzziness(2).boost(3)`: `{"match":"a","operator":"and","field":"f","analyzer":"x","prefix_length":1,"fuzziness":2,"boost":3}`,

		`matchPhrase("a").analyzer("x")`:      `{"match_phrase":"a","analyzer":"x"}`,
		`phrase("a", "b")`:                    `{"terms":["a","b"]}`,
		`docIds("a").addDocIds("b", "c")`:     `{"ids":["a","b","c"]}`,
		`numericRange().min(1).max(2, false)`: `{"min":1,"inclusive_min":true,"max":2,"inclusive_max":false}`,
		`termRange().min("a")`:                `{"min":"a","inclusive_min":true}`,
		`geoDistance(1, 2, "3km")`:            `{"location":{"lon":1,"lat":2},"distance":"3km"}`,
		`geoBoundingBox(1, 2, 3, 4)`:          `{"top_left":[1,2],"bottom_right":{"lon":3,"lat":4}}`,
		`geoPolygon([1, 2])`:                  `{"polygon_points":[1,2]}`,

		`dateRange().start(new Date(0)).end("z").dateTimeParser("p")`:                                `{"start":"1970-01-01T00:00:00.000Z","inclusive_start":true,"end":"z","inclusive_end":true,"datetime_parser":"p"}`,
		`conjuncts(S.term("a")).and(S.regexp("b"), S.wildcard("c"))`:                                 `{"conjuncts":[{"term":"a"},{"regexp":"b"},{"wildcard":"c"}]}`,
		`disjuncts().or(S.prefix("a"), S.booleanField(true), S.queryString("b"))`:                    `{"disjuncts":[{"prefix":"a"},{"bool":true},{"query":"b"}]}`,
		`boolean().must(S.matchAll()).should({toJson: () => 1}).mustNot(S.matchNone()).shouldMin(1)`: `{"must":{"match_all":null},"should":1,"must_not":{"match_none":true},"shouldMin":1}`,
	} {
		rig.logs(`const S = couchbase.SearchQuery; couchbase.searchQuery("i", S.` + builder + `)`)
		assert.Equal(t, want, rig.sent()["query"])
	}
}

func TestSearchQuery(t *testing.T) {
	rig := newQueryRig(t, replies{
		"a/b?c": always(querytest.Rows(`{"id":"x"}`, `{"id":"y"}`)), "partial": always(failingAfter(`{"id":"x"}`)),
		"missing": always(querytest.Refuse(http.StatusBadRequest, 0, "index not found")),
	})
	search := func(index string) []string {
		return rig.logs(`try {
			for (var hit of couchbase.searchQuery("` + index + `", couchbase.SearchQuery.matchAll(), {size: 5, ctl: {a: 1}})) log(hit.id)
		} catch (e) { log(e instanceof SearchError, e.message) }`)
	}
	assert.Equal(t, []string{`"x"`, `"y"`}, search("a/b?c"))
	assert.Equal(t, map[string]string{"query": `{"match_all":null}`, "indexName": `"a/b?c"`, "size": "5", "ctl": `{"a":1,"timeout":58000}`}, rig.sent())
	assert.Regexp(t, `^\[true .*index not found`, search("missing"))
	assert.Regexp(t, `^\["x" true .*pindex_`, search("partial"))
}
