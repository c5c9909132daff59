package kv

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/subdoc"
	"millrace/internal/sandbox/wire"
)

// counterMustExist, as a counter's expiry, forbids creating it.
const counterMustExist = math.MaxUint32

// checkCAS decides whether the request may replace old, which it sees only if exists.
func (c *conn) checkCAS(old *engine.Item, exists bool) error {
	cas := c.request.CAS
	if !exists {
		if cas != 0 {
			return wire.NotFound
		}
		return nil
	}
	if lock := c.txn().LockCAS(old.Key); lock != 0 {
		if cas != lock {
			return wire.Locked
		}
	} else if cas != 0 && cas != old.CAS {
		return wire.Exists
	}
	return nil
}

// newExpiry is the expiry of a write that replaces old.
func (c *conn) newExpiry(old *engine.Item, asked uint32) uint32 {
	if c.frames.PreserveExpiry && old.Kind == engine.Live {
		return old.Expiry
	}
	return c.txn().AbsoluteExpiry(old.Collection, asked)
}

// put stores next in place of old and sends response with the new CAS and mutation token.
func (c *conn) put(old, next *engine.Item, response wire.Packet) error {
	if err := checkSize(next); err != nil {
		return err
	}
	if c.frames.Durability > memd.DurabilityLevelMajority && c.bucket.Ephemeral() {
		return wire.BadDurability
	}
	if c.frames.Durability != 0 && c.bucket.LacksMajority.Load() {
		return wire.NoMajority
	}
	txn := c.txn()
	txn.Put(old, next)
	if c.frames.Durability > memd.DurabilityLevelMajority {
		txn.RequireDisk()
	}
	response.CAS = next.CAS
	if c.features.has(memd.FeatureSeqNo) {
		var token [16]byte
		response.Extras = be.AppendUint64(be.AppendUint64(token[:0], txn.History(next.VB)[0].UUID), next.Seq)
	}
	c.reply(response)
	return nil
}

// withBody returns a document that keeps the flags, expiry and xattrs of old, unless old is deleted.
func withBody(old *engine.Item, body []byte) engine.Item {
	next := engine.Item{Kind: engine.Live, Body: body, JSON: subdoc.IsJSON(body)}
	if old.Kind == engine.Live {
		next.Flags, next.Expiry, next.Xattrs = old.Flags, old.Expiry, old.Xattrs
	}
	return next
}

// store serves set, add and replace.
func (c *conn) store(key engine.Key) error {
	request := &c.request
	body, err := c.requestValue()
	if err != nil {
		return err
	}
	old, err := c.txn().GetMeta(key)
	exists := old.Kind == engine.Live
	switch {
	case err != nil:
		return err
	case request.Opcode == memd.CmdAdd && request.CAS != 0:
		return wire.Invalid
	case request.Opcode == memd.CmdAdd && exists:
		return wire.Exists
	case request.Opcode == memd.CmdReplace && !exists:
		return wire.NotFound
	}
	if err := c.checkCAS(&old, exists); err != nil {
		return err
	}
	next := withBody(&old, body)
	next.Flags, next.Expiry = be.Uint32(request.Extras), c.newExpiry(&old, be.Uint32(request.Extras[4:]))
	return c.put(&old, &next, wire.Packet{})
}

func (c *conn) delete(key engine.Key) error {
	old, err := live(c.txn().GetMeta(key))
	if err != nil {
		return err
	}
	if err := c.checkCAS(&old, true); err != nil {
		return err
	}
	tombstone := old.Tombstone(engine.Deleted)
	return c.put(&old, &tombstone, wire.Packet{})
}

// extend serves append and prepend.
func (c *conn) extend(key engine.Key) error {
	extra, err := c.requestValue()
	if err != nil {
		return err
	}
	old, err := c.txn().Get(key)
	if err != nil {
		return err
	}
	if old.Kind != engine.Live {
		return wire.NotStored
	}
	if err := c.checkCAS(&old, true); err != nil {
		return err
	}
	head, tail := old.Body, extra
	if c.request.Opcode == memd.CmdPrepend {
		head, tail = tail, head
	}
	next := withBody(&old, slices.Concat(head, tail))
	return c.put(&old, &next, wire.Packet{})
}

// count serves increment, which wraps around, and decrement, which stops at zero.
func (c *conn) count(key engine.Key) error {
	extras := c.request.Extras
	delta, value, expiry := be.Uint64(extras), be.Uint64(extras[8:]), be.Uint32(extras[16:])
	old, err := c.txn().Get(key)
	if err != nil {
		return err
	}
	exists := old.Kind == engine.Live
	if !exists && expiry == counterMustExist {
		return wire.NotFound
	}
	if err := c.checkCAS(&old, exists); err != nil {
		return err
	}
	if exists {
		if value, err = strconv.ParseUint(string(bytes.TrimSpace(old.Body)), 10, 64); err != nil {
			return wire.NotANumber
		}
		if c.request.Opcode == memd.CmdIncrement {
			value += delta
		} else {
			value -= min(delta, value)
		}
	}
	next := withBody(&old, strconv.AppendUint(nil, value, 10))
	if !exists {
		next.Expiry = c.newExpiry(&old, expiry)
	}
	return c.put(&old, &next, wire.Packet{Value: be.AppendUint64(nil, value)})
}

// touch serves touch and get-and-touch. An expiry that stays the same is no write.
func (c *conn) touch(key engine.Key) error {
	txn := c.txn()
	old, err := live(txn.Get(key))
	if err != nil {
		return err
	}
	if txn.LockCAS(key) != 0 {
		return wire.Locked
	}
	next := old
	if next.Expiry = txn.AbsoluteExpiry(key.Collection, be.Uint32(c.request.Extras)); next.Expiry != old.Expiry {
		next.CAS = 0
		txn.Put(&old, &next)
	}
	if c.request.Opcode == memd.CmdGAT {
		c.replyDocument(&next, next.CAS)
	} else {
		c.reply(wire.Packet{CAS: next.CAS})
	}
	return nil
}
