package script

import (
	"strconv"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/script/jsonscan"
	"millrace/schema"
)

// metaFields is in Couchbase's key order.
var metaFields = []string{"id", "cas", "flags", "vb", "seq", "datatype", "expiration", "keyspace", "cid", "expiry_date"}

// meta is the handler's meta argument. As a view, it serves primitive fields
// from the change, and hands everything else to a plain object built on demand.
type meta struct {
	engine        *engine
	id            goja.Value
	collection    *schema.Collection
	cas, seq      uint64
	flags, expiry uint32
	partition     uint16
	binary        bool
	// full has no prototype, so it answers only for its own properties.
	full *goja.Object
}

func (e *engine) newMeta(change *schema.Change, lazy bool) goja.Value {
	m := &meta{
		engine: e, id: e.vm.ToValue(jsonscan.Borrow(change.Key)), collection: change.Collection,
		cas: change.CAS, seq: change.Seq, partition: change.Partition,
	}
	if change.Op == schema.Mutation {
		m.flags, m.expiry, m.binary = change.Flags, change.Expiry, !change.JSON
	}
	if m.collection == nil {
		m.collection = &schema.Collection{}
	}
	if lazy {
		return e.vm.NewDynamicObject(m)
	}
	return m.fill(e.vm.NewObject())
}

// primitive returns nil for a name that is not a primitive field.
func (m *meta) primitive(name string) goja.Value {
	vm := m.engine.vm
	switch name {
	case "id":
		return m.id
	case "cas":
		return vm.ToValue(strconv.FormatUint(m.cas, 10))
	case "flags":
		return vm.ToValue(m.flags)
	case "vb":
		return vm.ToValue(m.partition)
	case "seq":
		return vm.ToValue(m.seq)
	case "datatype":
		if m.binary {
			return vm.ToValue("binary")
		}
		return vm.ToValue("json")
	case "expiration":
		return vm.ToValue(m.expiry)
	case "cid":
		return vm.ToValue(m.collection.ID)
	}
	return nil
}

func (m *meta) fill(object *goja.Object) *goja.Object {
	for _, name := range metaFields {
		value := m.primitive(name)
		switch {
		case name == "keyspace":
			value = m.engine.newKeyspace(m.collection.Keyspace)
		case name == "expiry_date" && m.expiry != 0:
			value = m.engine.newDate(m.expiry)
		}
		if value != nil {
			document.Define(object, name, value)
		}
	}
	return object
}

func (e *engine) newKeyspace(keyspace schema.Keyspace) goja.Value {
	object := e.vm.NewObject()
	document.Define(object, "bucket_name", e.vm.ToValue(keyspace.Bucket))
	document.Define(object, "scope_name", e.vm.ToValue(keyspace.Scope))
	document.Define(object, "collection_name", e.vm.ToValue(keyspace.Collection))
	return object
}

func (e *engine) newDate(unixSeconds uint32) goja.Value {
	date, err := e.vm.New(e.dateConstructor, e.vm.ToValue(int64(unixSeconds)*1000))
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
