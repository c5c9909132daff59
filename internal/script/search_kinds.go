package script

import (
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
)

// searchStep writes the arguments of a call into a query's JSON.
type searchStep func(e *engine, data *goja.Object, call goja.FunctionCall)

// searchKind is one function of couchbase.SearchQuery.
type searchKind struct {
	name    string
	begin   searchStep
	methods []string
}

// leaf lists the methods of a query on one field.
func leaf(more ...string) []string { return append(more, "field", "boost") }

var searchKinds = []searchKind{
	{"match", sets("match"), leaf("operator", "analyzer", "prefixLength", "fuzziness")},
	{"matchPhrase", sets("match_phrase"), leaf("analyzer")},
	{"term", sets("term"), leaf("prefixLength", "fuzziness")},
	{"phrase", appends("terms", asGiven), leaf()},
	{"regexp", sets("regexp"), leaf()},
	{"wildcard", sets("wildcard"), leaf()},
	{"prefix", sets("prefix"), leaf()},
	{"booleanField", sets("bool"), leaf()},
	{"docIds", appends("ids", asGiven), leaf("addDocIds")},
	{"queryString", sets("query"), []string{"boost"}},
	{"numericRange", nil, leaf("min", "max")},
	{"termRange", nil, leaf("min", "max")},
	{"dateRange", nil, leaf("start", "end", "dateTimeParser")},
	{"conjuncts", appends("conjuncts", (*engine).searchJSON), []string{"and", "boost"}},
	{"disjuncts", appends("disjuncts", (*engine).searchJSON), []string{"or", "boost"}},
	{"boolean", nil, []string{"must", "should", "mustNot", "shouldMin", "boost"}},
	{"matchAll", fixes("match_all", nil), nil},
	{"matchNone", fixes("match_none", true), nil},
	{"geoDistance", setDistance, leaf()},
	{"geoBoundingBox", setBox, leaf()},
	{"geoPolygon", sets("polygon_points"), leaf()},
}

var searchMethods = map[string]searchStep{
	"field": sets("field"), "boost": sets("boost"), "analyzer": sets("analyzer"), "operator": setOperator,
	"prefixLength": sets("prefix_length"), "fuzziness": sets("fuzziness"), "dateTimeParser": sets("datetime_parser"),
	"min": bounds("min"), "max": bounds("max"), "start": bounds("start"), "end": bounds("end"),
	"addDocIds": appends("ids", asGiven),
	"and":       appends("conjuncts", (*engine).searchJSON), "or": appends("disjuncts", (*engine).searchJSON),
	"must": nests("must"), "should": nests("should"), "mustNot": nests("must_not"), "shouldMin": sets("shouldMin"),
}

func sets(key string) searchStep {
	return func(_ *engine, data *goja.Object, call goja.FunctionCall) {
		document.Define(data, key, call.Argument(0))
	}
}

func fixes(key string, value any) searchStep {
	return func(e *engine, data *goja.Object, _ goja.FunctionCall) {
		document.Define(data, key, e.vm.ToValue(value))
	}
}

func nests(key string) searchStep {
	return func(e *engine, data *goja.Object, call goja.FunctionCall) {
		document.Define(data, key, e.searchJSON(call.Argument(0)))
	}
}

func asGiven(_ *engine, value goja.Value) goja.Value { return value }

func appends(key string, convert func(*engine, goja.Value) goja.Value) searchStep {
	return func(e *engine, data *goja.Object, call goja.FunctionCall) {
		list, ok := data.Get(key).(*goja.Object)
		if !ok {
			list = e.vm.NewArray()
			document.Define(data, key, list)
		}
		for _, argument := range call.Arguments {
			item := convert(e, argument)
			document.Define(list, strconv.FormatInt(orUndefined(list.Get("length")).ToInteger(), 10), item)
		}
	}
}

// bounds takes (value, inclusive = true). A Date becomes its ISO text when the request is encoded.
func bounds(key string) searchStep {
	return func(e *engine, data *goja.Object, call goja.FunctionCall) {
		inclusive := call.Argument(1)
		if goja.IsUndefined(inclusive) {
			inclusive = e.vm.ToValue(true)
		}
		document.Define(data, key, call.Argument(0))
		document.Define(data, "inclusive_"+key, inclusive)
	}
}

func setOperator(e *engine, data *goja.Object, call goja.FunctionCall) {
	operator := strings.ToLower(call.Argument(0).String())
	if operator != "and" && operator != "or" {
		panic(e.vm.ToValue("invalid operation specified"))
	}
	document.Define(data, "operator", e.vm.ToValue(operator))
}

func setDistance(e *engine, data *goja.Object, call goja.FunctionCall) {
	document.Define(data, "location", e.geoPoint(call.Argument(0), call.Argument(1)))
	document.Define(data, "distance", call.Argument(2))
}

// setBox spells its corners in two ways, as Couchbase does.
func setBox(e *engine, data *goja.Object, call goja.FunctionCall) {
	document.Define(data, "top_left", e.vm.NewArray(call.Argument(0), call.Argument(1)))
	document.Define(data, "bottom_right", e.geoPoint(call.Argument(2), call.Argument(3)))
}

func (e *engine) geoPoint(longitude, latitude goja.Value) *goja.Object {
	return e.objectOf("lon", longitude, "lat", latitude)
}
