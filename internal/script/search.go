package script

import (
	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/store"
)

// installSearch leaves couchbase.SearchQuery to be built when it is first read.
func (e *engine) installSearch() {
	e.installMethod("searchQuery", e.searchQuery)
	settle := func(value goja.Value) goja.Value {
		document.Define(e.couchbase, "SearchQuery", value)
		return value
	}
	get := func(goja.FunctionCall) goja.Value { return settle(e.newSearchBuilders()) }
	set := func(call goja.FunctionCall) goja.Value { return settle(call.Argument(0)) }
	document.Must(e.couchbase.DefineAccessorProperty("SearchQuery", e.vm.ToValue(get), e.vm.ToValue(set), goja.FLAG_TRUE, goja.FLAG_TRUE))
}

// searchQuery takes (index, query, options).
func (e *engine) searchQuery(call goja.FunctionCall) goja.Value {
	request := e.vm.NewObject()
	document.Define(request, "query", e.searchJSON(call.Argument(1)))
	document.Define(request, "indexName", call.Argument(0))
	if options, ok := call.Argument(2).(*goja.Object); ok {
		for _, name := range options.Keys() {
			document.Define(request, name, orUndefined(options.Get(name)))
		}
	}
	index := request.Get("indexName")
	if !goja.IsString(index) {
		e.throwQuery(store.Search, "Expecting a string for the first parameter")
	}
	q := &store.Query{Service: store.Search, Index: index.String()}
	q.Text = string(e.queryValue(q, request, "for the search request"))
	return e.newHandle(e.startQuery(q))
}

// searchJSON calls toJson, which a script's own object may have as well.
func (e *engine) searchJSON(query goja.Value) goja.Value {
	toJSON, ok := goja.AssertFunction(query.ToObject(e.vm).Get("toJson"))
	if !ok {
		panic(e.vm.NewTypeError("A search query must come from couchbase.SearchQuery, or have a toJson method"))
	}
	data, err := toJSON(query)
	document.Must(err)
	return data
}

func (e *engine) newSearchBuilders() *goja.Object {
	builders := e.vm.NewObject()
	for _, kind := range searchKinds {
		document.Define(builders, kind.name, e.native(kind.name, func(call goja.FunctionCall) goja.Value {
			return e.newSearch(kind, call)
		}))
	}
	return builders
}

// newSearch makes a query whose methods change it and return it.
func (e *engine) newSearch(kind searchKind, call goja.FunctionCall) *goja.Object {
	query, data := e.vm.NewObject(), e.vm.NewObject()
	if kind.begin != nil {
		kind.begin(e, data, call)
	}
	for _, name := range kind.methods {
		document.Define(query, name, e.vm.ToValue(func(call goja.FunctionCall) goja.Value {
			searchMethods[name](e, data, call)
			return query
		}))
	}
	document.Define(query, "toJson", e.vm.ToValue(func(goja.FunctionCall) goja.Value { return data }))
	document.Define(query, "_data", data)
	return query
}
