package script

import (
	"errors"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/dop251/goja"

	"millrace/schema"
)

// lastRelativeExpiry is the largest expiry that the server counts from now, not from 1970.
const lastRelativeExpiry = 30 * 24 * 60 * 60

var metaViewType = reflect.TypeFor[*meta]()

// target is the document that an accessor's first two arguments name.
type target struct {
	*binding
	at   Address
	meta *goja.Object
	// event is set if meta is an event's and still as it came, which spares building it.
	event *meta
}

// badArgument throws a TypeError for a call of an accessor.
func (e *engine) badArgument(message string) {
	e.host.Tally(schema.BucketOpFailures)
	panic(e.vm.NewTypeError("%s", message))
}

func (e *engine) requireStorable(value goja.Value, role string) {
	if kind := unstorableType(value); kind != "" {
		e.badArgument("Invalid data type for " + role + `: "` + kind + `" is not a valid type`)
	}
}

func isTruthy(property goja.Value) bool { return property != nil && property.ToBoolean() }

func (e *engine) targetOf(call goja.FunctionCall) (t target) {
	first, _ := call.Argument(0).(*goja.Object)
	if t.binding = e.documents.bindings[first]; t.binding == nil {
		e.badArgument("1st argument should be bucket object")
	}
	if t.meta, _ = call.Argument(1).(*goja.Object); t.meta == nil {
		e.badArgument("2nd argument should be object")
	}
	if t.meta.ExportType() == metaViewType {
		if view := t.meta.Export().(*meta); view.full == nil {
			t.event = view
		}
	}
	id := t.meta.Get("id")
	if id == nil {
		e.badArgument("document key is not present in 2nd argument")
	}
	e.requireStorable(id, "metaId")
	if t.at = (Address{Binding: t.index, Keyspace: t.keyspace, Key: id.String()}); t.at.Key == "" {
		e.badArgument("document key cannot be empty")
	}
	if t.keyspace.Scope == schema.Wildcard {
		t.at.Keyspace.Scope = t.keyspacePart("scope_name")
	}
	if t.keyspace.Collection == schema.Wildcard {
		t.at.Keyspace.Collection = t.keyspacePart("collection_name")
	}
	return t
}

func (t *target) keyspacePart(name string) (part string) {
	if keyspace, ok := t.meta.Get("keyspace").(*goja.Object); ok {
		if value := keyspace.Get(name); value != nil {
			part = value.String()
		}
	}
	if part == "" {
		t.misused("Inconsistent wildcard usage. " + name + " should be provided in the meta object")
	}
	return part
}

// cas returns 0 if meta has none. Text that is no number must not pass for that.
func (t *target) cas() uint64 {
	if t.event != nil {
		return t.event.change.CAS
	}
	value := t.meta.Get("cas")
	if value == nil {
		return 0
	}
	if !goja.IsString(value) {
		t.badArgument("cas should be a string")
	}
	text := value.String()
	cas, err := strconv.ParseUint(text, 10, 64)
	if errors.Is(err, strconv.ErrRange) {
		// The largest CAS is a locked document's, and this must match none.
		return math.MaxUint64 - 1
	} else if err != nil && text != "" {
		t.badArgument("cas should be a string of decimal digits")
	}
	return cas
}

// expiryDate returns nil if meta has none.
func (t *target) expiryDate() *goja.Object {
	value := t.meta.Get("expiry_date")
	date, _ := value.(*goja.Object)
	if value != nil && (date == nil || date.ClassName() != "Date") {
		t.badArgument("expiry should be a date object")
	}
	return date
}

// expiry is in Unix seconds. As on Couchbase, the epoch itself means never.
func (t *target) expiry() uint32 {
	if t.event != nil && t.event.change.Expiry == 0 {
		return 0
	}
	date := t.expiryDate()
	if date == nil {
		return 0
	}
	when, valid := date.Export().(time.Time)
	if !valid {
		t.badArgument("expiry_date is an invalid date")
	}
	seconds := when.Unix()
	if when.UnixMilli() != 0 && (seconds <= lastRelativeExpiry || seconds > math.MaxUint32) {
		t.badArgument("expiry_date " + when.UTC().Format(time.RFC3339) + " is not between 1970-02-01 and 2106-02-07")
	}
	return uint32(seconds)
}

func (e *engine) accessorOptions(value goja.Value) (cache, selfRecursion bool) {
	if !value.ToBoolean() {
		return false, false
	}
	options, ok := value.(*goja.Object)
	if !ok {
		e.badArgument("options argument, if present, must be object")
	}
	return e.flagOf(options, "cache", "the 'cache' parameter in options should be a boolean"),
		e.flagOf(options, "self_recursion", "the 'recursion' parameter in options should be a boolean")
}

// flagOf reads a property that must be a boolean if it is there.
func (e *engine) flagOf(options *goja.Object, name, complaint string) bool {
	value := options.Get(name)
	if value != nil && !value.StrictEquals(e.vm.ToValue(value.ToBoolean())) {
		e.badArgument(complaint)
	}
	return isTruthy(value)
}
