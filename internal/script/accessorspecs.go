package script

import (
	"iter"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/store"
)

const (
	lookupGet    = 1
	maxXattrName = 15
)

var editNames = [...]string{
	store.InsertPath: "insert", store.UpsertPath: "upsert", store.ReplacePath: "replace", store.RemovePath: "remove",
	store.ArrayAppend: "arrayAppend", store.ArrayPrepend: "arrayPrepend", store.ArrayInsert: "arrayInsert",
	store.ArrayAddUnique: "arrayAddUnique",
}

func (e *engine) installSpecs() {
	builders := e.vm.NewObject()
	for op := store.InsertPath; op <= store.ArrayAddUnique; op++ {
		document.Define(builders, editNames[op], e.native(editNames[op], func(call goja.FunctionCall) goja.Value {
			value, options := call.Argument(1), call.Argument(2)
			if op == store.RemovePath {
				value, options = goja.Undefined(), value
			}
			return withSpecOptions(e.objectOf("spec_type", int(op), "path", call.Argument(0), "value", e.specText(value)), options)
		}))
	}
	document.Define(e.couchbase, "MutateInSpec", builders)
	document.Define(e.couchbase, "LookupInSpec", e.objectOf("get", e.native("get", func(call goja.FunctionCall) goja.Value {
		return withSpecOptions(e.objectOf("spec_type", lookupGet, "path", call.Argument(0)), call.Argument(1))
	})))
}

func withSpecOptions(spec *goja.Object, options goja.Value) goja.Value {
	if !isNullish(options) {
		document.Define(spec, "options", options)
	}
	return spec
}

// specText is JSON.stringify with exact numbers.
func (e *engine) specText(value goja.Value) goja.Value {
	text, isJSON := e.codec.AppendDocument(e.codec.Buffer(), value)
	defer e.codec.Recycle(text)
	if !isJSON {
		return goja.Undefined()
	}
	return e.vm.ToValue(string(text))
}

// specsOf yields an array's objects, but only as many as it takes for the store to refuse them.
func (e *engine) specsOf(value goja.Value, parameter string) iter.Seq[*goja.Object] {
	return func(yield func(*goja.Object) bool) {
		array, ok := value.(*goja.Object)
		if !ok || array.ClassName() != "Array" {
			e.badArgument("the '" + parameter + "' parameter should be an array")
		}
		for i := range int(min(array.Get("length").ToInteger(), store.MaxPaths+1)) {
			spec, ok := array.Get(strconv.Itoa(i)).(*goja.Object)
			if !ok {
				e.badArgument("Array elements should be an object")
			}
			if !yield(spec) {
				return
			}
		}
	}
}

func (e *engine) specField(spec *goja.Object, name string) goja.Value {
	value := spec.Get(name)
	if value == nil {
		e.badArgument("field not provided")
	}
	return value
}

// readSpec reads what both kinds of spec have. Their types count from 1 to last.
func (e *engine) readSpec(spec *goja.Object, last int64) (kind int64, path store.Path, createPath bool) {
	specType := e.specField(spec, "spec_type")
	if !goja.IsNumber(specType) {
		e.badArgument("'spec_type' should be an integer")
	}
	if kind = specType.ToInteger(); kind < 1 || kind > last {
		e.badArgument("Invalid specs")
	}
	path.Text = e.specField(spec, "path").String()
	if value := spec.Get("options"); value != nil {
		options, ok := value.(*goja.Object)
		if !ok {
			e.badArgument("Option elements should be an object")
		}
		createPath = e.flagOf(options, "create_path", "create_path must be a boolean value")
		path.Xattr = e.flagOf(options, "xattrs", "xattr must be a boolean value")
	}
	// Backticks quote a name.
	if path.Xattr && strings.HasPrefix(strings.TrimLeft(path.Text, "`"), "_") {
		e.badArgument("XATTR path cannot start with underscore")
	}
	return kind, path, createPath
}

// pathsOf never returns nil, which would stand for the body.
func (e *engine) pathsOf(specs goja.Value) []store.Path {
	paths := []store.Path{}
	for spec := range e.specsOf(specs, "LookupInSpecs") {
		_, path, _ := e.readSpec(spec, lookupGet)
		paths = append(paths, path)
	}
	return paths
}

func (e *engine) editsOf(specs goja.Value) (edits []store.Edit) {
	for spec := range e.specsOf(specs, "MutateInSpecs") {
		op, path, createPath := e.readSpec(spec, int64(store.ArrayAddUnique))
		if name, _, _ := strings.Cut(path.Text, "."); path.Xattr && len(name) > maxXattrName {
			e.badArgument("XATTR key size must be less than 16 characters")
		}
		value := e.specField(spec, "value")
		if store.EditOp(op) == store.ReplacePath && path == (store.Path{}) {
			// The server takes any bytes for a whole body.
			e.requireStorable(value, "the document")
		}
		edits = append(edits, store.Edit{Op: store.EditOp(op), Path: path, CreatePath: createPath, Value: []byte(value.String())})
	}
	return edits
}
