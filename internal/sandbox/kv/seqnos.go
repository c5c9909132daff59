package kv

import (
	"fmt"
	"strconv"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/topology"
	"millrace/internal/sandbox/wire"
)

// highSeqnos serves get-all-vb-seqnos. The extras may give a vBucket state, then a collection.
func (c *conn) highSeqnos() error {
	extras, txn := c.request.Extras, c.txn()
	highSeq := txn.HighSeq
	if len(extras) == 8 || !c.features.has(memd.FeatureCollections) {
		var collection uint32 = engine.DefaultCollection
		if len(extras) == 8 {
			collection = be.Uint32(extras[4:])
		}
		if c.bucket.Manifest().Collection(collection) == nil {
			return wire.UnknownCollection
		}
		highSeq = func(vb uint16) uint64 { return txn.CollectionHighSeq(vb, collection) }
	}
	if len(extras) > 0 && memd.VbucketState(be.Uint32(extras)) > memd.VbucketStateActive {
		return c.acknowledge() // only active vBuckets are listed
	}
	value := make([]byte, 0, 10*c.bucket.Partitions())
	for vb := range uint16(c.bucket.Partitions()) {
		if c.server.Node.Active(vb) {
			value = be.AppendUint64(be.AppendUint16(value, vb), highSeq(vb))
		}
	}
	c.reply(wire.Packet{Value: value})
	return nil
}

func (c *conn) observeSeqno() error {
	if len(c.request.Value) != 8 {
		return wire.Invalid
	}
	vb, uuid, txn := c.request.VB, be.Uint64(c.request.Value), c.txn()
	history, high := txn.History(vb), txn.HighSeq(vb)
	branchEnd, known := history.BranchEnd(uuid, high)
	if !known {
		return wire.NotFound
	}
	if !c.server.Node.Active(vb) {
		high = txn.PersistedSeq(vb)
	}
	value := be.AppendUint16(make([]byte, 1, 43), vb)
	value = be.AppendUint64(be.AppendUint64(be.AppendUint64(value, history[0].UUID), c.persistedSeq(vb)), high)
	if uuid != history[0].UUID {
		value[0] = 1 // the format that reports a failover
		value = be.AppendUint64(be.AppendUint64(value, uuid), branchEnd)
	}
	c.reply(wire.Packet{Value: value})
	return nil
}

func (c *conn) persistedSeq(vb uint16) uint64 {
	if c.bucket.Ephemeral() {
		return 0
	}
	return c.txn().PersistedSeq(vb)
}

func (c *conn) failoverLog() error {
	history := c.txn().History(c.request.VB)
	value := make([]byte, 0, 16*len(history))
	for _, branch := range history {
		value = be.AppendUint64(be.AppendUint64(value, branch.UUID), branch.Seq)
	}
	c.reply(wire.Packet{Value: value})
	return nil
}

// stats sends a packet for each figure of the named group, then an empty one.
func (c *conn) stats() error {
	send := func(name, value string) { c.reply(wire.Packet{Key: []byte(name), Value: []byte(value)}) }
	switch string(c.request.Key) {
	case "":
		send("version", topology.Version)
		send("vb_active_num", strconv.Itoa(c.bucket.Partitions()))
	case "vbucket-seqno":
		txn := c.txn()
		for vb := range uint16(c.bucket.Partitions()) {
			figure := func(name string, value uint64) {
				send(fmt.Sprintf("vb_%d:%s", vb, name), strconv.FormatUint(value, 10))
			}
			figure("uuid", txn.History(vb)[0].UUID)
			figure("high_seqno", txn.HighSeq(vb))
			figure("last_persisted_seqno", c.persistedSeq(vb))
			figure("purge_seqno", txn.PurgeSeq(vb))
		}
	default:
		return wire.NotFound
	}
	return c.acknowledge()
}
