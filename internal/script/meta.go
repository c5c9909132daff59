package script

import (
	"slices"
	"strconv"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/script/filter"
	"millrace/schema"
)

// metaFields are the fields that meta always has: Couchbase's, in its key order, and then ours.
var metaFields = []string{"id", "cas", "flags", "vb", "seq", "datatype", "expiration", "keyspace", "cid", "event_id", "operation"}

// journalFields are attributes that a journal's change may have. In meta they lack the underscore.
var journalFields = []string{schema.BeforeXattr, schema.RereadXattr, schema.MissingXattr}

// meta is the handler's meta argument. As a view, it serves primitive fields
// from the change, and hands everything else to a plain object built on demand.
type meta struct {
	engine *engine
	// change is a copy, since a script can keep meta.
	change schema.Change
	// id is kept because most handlers read it more than once.
	id goja.Value
	// full has no prototype, so it answers only for its own properties.
	full *goja.Object
}

func (e *engine) newMeta(change *schema.Change) goja.Value {
	switch plan := &e.program.plan; {
	case plan.entry(change).sharesMeta:
		e.sharedMeta.describe(e, change)
		return e.sharedMetaView
	case plan.views:
		return e.vm.NewDynamicObject(new(meta).describe(e, change))
	}
	return new(meta).describe(e, change).fill(e.vm.NewObject())
}

func (m *meta) describe(e *engine, change *schema.Change) *meta {
	*m = meta{engine: e, change: *change}
	if change.Collection == nil {
		m.change.Collection = &schema.Collection{}
	}
	return m
}

// primitive returns nil for a name that is not a primitive field.
func (m *meta) primitive(name string) goja.Value {
	vm := m.engine.vm
	switch value := filter.MetaField(&m.change, name); {
	case name == "id":
		if m.id == nil {
			m.id = vm.ToValue(value.Text)
		}
		return m.id
	case value.Kind == filter.String:
		return vm.ToValue(value.Text)
	case value.Kind == filter.Number:
		return vm.ToValue(value.Number)
	case name == "cas":
		return vm.ToValue(strconv.FormatUint(m.change.CAS, 10))
	case name == "event_id":
		return vm.ToValue(m.change.EventID())
	case name == "cid":
		return vm.ToValue(m.change.Collection.ID)
	}
	return nil
}

func (m *meta) fill(object *goja.Object) *goja.Object {
	for _, name := range metaFields {
		if name == "keyspace" {
			document.Define(object, name, m.engine.newKeyspace(m.change.Collection.Keyspace))
		} else {
			document.Define(object, name, m.primitive(name))
		}
	}
	if expiration := m.primitive("expiration").ToInteger(); expiration != 0 {
		document.Define(object, "expiry_date", m.engine.newDate(expiration))
	}
	for _, field := range journalFields {
		if text := m.attribute(field); text != nil {
			document.Define(object, field[1:], m.engine.codec.Parse(string(text)))
		}
	}
	return object
}

// attribute returns the value of one of journalFields, or nil.
func (m *meta) attribute(name string) []byte {
	if m.change.Ordinal == 0 || !slices.Contains(journalFields, name) {
		return nil
	}
	return m.change.Xattrs.Get(name)
}

func (e *engine) newKeyspace(keyspace schema.Keyspace) goja.Value {
	object := e.vm.NewObject()
	document.Define(object, "bucket_name", e.vm.ToValue(keyspace.Bucket))
	document.Define(object, "scope_name", e.vm.ToValue(keyspace.Scope))
	document.Define(object, "collection_name", e.vm.ToValue(keyspace.Collection))
	return object
}

func (e *engine) newDate(unixSeconds int64) goja.Value {
	date, err := e.vm.New(e.dateConstructor, e.vm.ToValue(unixSeconds*1000))
	document.Must(err)
	return date
}

func (m *meta) plain() *goja.Object {
	if m.full == nil {
		m.full = m.fill(m.engine.vm.CreateObject(nil))
	}
	return m.full
}

// Get implements goja.DynamicObject.
func (m *meta) Get(name string) goja.Value {
	if m.full == nil {
		if value := m.primitive(name); value != nil {
			return value
		} else if name != "keyspace" && (name != "expiry_date" || m.change.Expiry == 0) && m.attribute("_"+name) == nil {
			return nil
		}
	}
	return m.plain().Get(name)
}

// Has implements goja.DynamicObject.
func (m *meta) Has(name string) bool { return m.Get(name) != nil }

// Set implements goja.DynamicObject.
func (m *meta) Set(name string, value goja.Value) bool { return m.plain().Set(name, value) == nil }

// Delete implements goja.DynamicObject.
func (m *meta) Delete(name string) bool { return m.plain().Delete(name) == nil }

// Keys implements goja.DynamicObject.
func (m *meta) Keys() []string { return m.plain().Keys() }
