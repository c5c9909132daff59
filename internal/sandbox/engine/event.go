package engine

import "github.com/couchbase/gocbcore/v10/memd"

// Sizes of an event's body, by its last field.
const (
	eventSizeToScope      = 12
	eventSizeToCollection = 16
)

// newEvent makes an item whose ID and Body are the key and value of DCP's system
// event: the manifest's uid, the scope's id, then any collection id and maxTTL.
func newEvent(code memd.StreamEventCode, name string, manifestUID uint64, fields ...uint32) Item {
	body := be.AppendUint64(nil, manifestUID)
	for _, field := range fields {
		body = be.AppendUint32(body, field)
	}
	return Item{Key: Key{Collection: eventCollection, ID: []byte(name)}, Kind: Event, Flags: uint32(code), Body: body}
}

// EventCode says what an Event announces.
func (it *Item) EventCode() memd.StreamEventCode { return memd.StreamEventCode(it.Flags) }

// EventVersion is 1 if an Event's body has a maxTTL, and otherwise 0.
func (it *Item) EventVersion() uint8 {
	if len(it.Body) > eventSizeToCollection {
		return 1
	}
	return 0
}

func (it *Item) eventScope() uint32 { return be.Uint32(it.Body[8:]) }

func (it *Item) eventCollection() (id uint32, ok bool) {
	if len(it.Body) < eventSizeToCollection {
		return 0, false
	}
	return be.Uint32(it.Body[eventSizeToScope:]), true
}

// creation is the event that announces a collection.
func (c *Collection) creation(manifestUID uint64) Item {
	fields := []uint32{c.ScopeID, c.ID}
	if c.MaxTTL > 0 {
		fields = append(fields, uint32(c.MaxTTL))
	}
	return newEvent(memd.StreamEventCollectionCreate, c.Name, manifestUID, fields...)
}
