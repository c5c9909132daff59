package kv

import (
	"math"
	"time"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/wire"
)

const (
	defaultLockTime = 15 * time.Second
	maxLockTime     = 30 * time.Second
	// lockedCAS is what readers see in place of a locked document's CAS.
	lockedCAS = math.MaxUint64
	// getMetaWithDatatype is the version of get-meta whose reply has the datatype.
	getMetaWithDatatype = 2
)

// live takes the results of Txn.Get, and refuses anything but a document.
func live(item engine.Item, err error) (engine.Item, error) {
	if err == nil && item.Kind != engine.Live {
		err = wire.NotFound
	}
	return item, err
}

func (c *conn) visibleCAS(item *engine.Item) uint64 {
	if c.txn().LockCAS(item.Key) != 0 {
		return lockedCAS
	}
	return item.CAS
}

func (c *conn) replyDocument(item *engine.Item, cas uint64) {
	var flags [4]byte
	be.PutUint32(flags[:], item.Flags)
	response := wire.Packet{CAS: cas, Datatype: c.datatype(item.JSON), Extras: flags[:], Value: item.Body}
	if c.compresses() {
		response.Value, response.Datatype = compress(item.Body, response.Datatype)
	}
	c.reply(response)
}

func (c *conn) get(key engine.Key) error {
	item, err := live(c.txn().Get(key))
	if err == nil {
		c.replyDocument(&item, c.visibleCAS(&item))
	}
	return err
}

func (c *conn) getMeta(key engine.Key) error {
	item, err := c.txn().GetMeta(key)
	if err != nil {
		return err
	}
	if item.Kind == engine.Absent {
		return wire.NotFound
	}
	extras := make([]byte, 4, 21)
	if item.IsTombstone() {
		be.PutUint32(extras, 1)
	}
	extras = be.AppendUint64(be.AppendUint32(be.AppendUint32(extras, item.Flags), item.Expiry), item.Rev)
	if len(c.request.Extras) == 1 && c.request.Extras[0] == getMetaWithDatatype {
		datatype := c.datatype(item.JSON)
		if len(item.Xattrs) > 0 {
			datatype |= wire.Xattrs
		}
		extras = append(extras, datatype)
	}
	c.reply(wire.Packet{CAS: c.visibleCAS(&item), Extras: extras})
	return nil
}

func (c *conn) lock(key engine.Key) error {
	item, err := live(c.txn().Get(key))
	if err != nil {
		return err
	}
	if c.txn().LockCAS(key) != 0 {
		return wire.Locked
	}
	duration := defaultLockTime
	if len(c.request.Extras) > 0 {
		if asked := time.Duration(be.Uint32(c.request.Extras)) * time.Second; asked > 0 && asked <= maxLockTime {
			duration = asked
		}
	}
	c.replyDocument(&item, c.txn().Lock(key, duration))
	return nil
}

func (c *conn) unlock(key engine.Key) error {
	if _, err := live(c.txn().GetMeta(key)); err != nil {
		return err
	}
	switch c.txn().LockCAS(key) {
	case 0:
		return wire.NotLocked
	case c.request.CAS:
		c.txn().Unlock(key)
		return c.acknowledge()
	}
	return wire.Locked
}
