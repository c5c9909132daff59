package kv

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/wire"
)

// The methods in this file make a producer an engine.Sink.

const (
	snapshotInMemory = 1
	snapshotOnDisk   = 2

	mutationExtrasSize = 31
)

func (p *producer) Marker(s *engine.Stream, start, end uint64, fromDisk bool) error {
	var kind uint32 = snapshotInMemory
	if fromDisk {
		kind = snapshotOnDisk
	}
	extras := be.AppendUint32(be.AppendUint64(be.AppendUint64(make([]byte, 0, 20), start), end), kind)
	return p.send(s, wire.Packet{Opcode: memd.CmdDcpSnapshotMarker, Extras: extras})
}

func (p *producer) Advance(s *engine.Stream, seq uint64) error {
	return p.send(s, wire.Packet{Opcode: memd.CmdDcpSeqNoAdvanced, Extras: be.AppendUint64(make([]byte, 0, 8), seq)})
}

func (p *producer) End(s *engine.Stream, reason memd.StreamEndStatus) error {
	if reason == memd.StreamEndClosed && !p.endOnClose.Load() {
		return nil
	}
	return p.send(s, wire.Packet{Opcode: memd.CmdDcpStreamEnd, Extras: be.AppendUint32(nil, uint32(reason))})
}

func (p *producer) Item(s *engine.Stream, item *engine.Item) error {
	extras := be.AppendUint64(make([]byte, 0, mutationExtrasSize), item.Seq)
	if item.Kind == engine.Event {
		extras = append(be.AppendUint32(extras, uint32(item.EventCode())), item.EventVersion())
		return p.send(s, wire.Packet{Opcode: memd.CmdDcpEvent, Extras: extras, Key: item.ID, Value: item.Body})
	}
	if p.conn.faultOf(Streamed, s.VB, item.ID) == Drop {
		return cmp.Or(p.Flush(), context.Canceled)
	}
	extras = be.AppendUint64(extras, item.Rev)
	p.key = p.key[:0]
	knowsCollections := p.conn.features.has(memd.FeatureCollections)
	if knowsCollections {
		p.key = binary.AppendUvarint(p.key, uint64(item.Collection))
	}
	p.key = append(p.key, item.ID...)

	// Where extras are resliced, the fields that follow are zero.
	message := wire.Packet{Opcode: memd.CmdDcpDeletion, CAS: item.CAS, Key: p.key}
	switch {
	case item.Kind == engine.Live:
		message.Opcode = memd.CmdDcpMutation
		message.Extras = be.AppendUint32(be.AppendUint32(extras, item.Flags), item.Expiry)[:mutationExtrasSize]
	case item.Kind == engine.Expired && p.expiryOpcode.Load():
		message.Opcode, message.Extras = memd.CmdDcpExpiration, be.AppendUint32(extras, item.Expiry)
		return p.send(s, message)
	case p.flags&memd.DcpOpenFlagIncludeDeleteTimes != 0 || knowsCollections || p.expiryOpcode.Load():
		message.Extras = be.AppendUint32(extras, item.Expiry)[:21]
	default:
		message.Extras = extras[:18]
	}
	return p.sendWithValue(s, message, item)
}

func (p *producer) sendWithValue(s *engine.Stream, message wire.Packet, item *engine.Item) error {
	var xattrsSize, xattrs, body []byte
	if p.flags&memd.DcpOpenFlagNoValue == 0 {
		body, message.Datatype = item.Body, p.conn.datatype(item.JSON)
	}
	if p.flags&memd.DcpOpenFlagIncludeXattrs != 0 && len(item.Xattrs) > 0 {
		xattrsSize, xattrs = be.AppendUint32(make([]byte, 0, 4), uint32(len(item.Xattrs))), item.Xattrs
		message.Datatype |= wire.Xattrs
	}
	if p.conn.compresses() {
		message.Value, message.Datatype = compress(slices.Concat(xattrsSize, xattrs, body), message.Datatype)
		return p.send(s, message)
	}
	return p.send(s, message, xattrsSize, xattrs, body)
}

// send buffers one of the stream's messages, once flow control allows it.
func (p *producer) send(s *engine.Stream, message wire.Packet, moreValue ...[]byte) error {
	for p.window.full() {
		if err := p.Flush(); err != nil {
			return err
		}
		select {
		case <-p.window.opened:
		case <-p.conn.ctx.Done():
			return context.Cause(p.conn.ctx)
		}
	}
	message.VB, message.Opaque, message.Frames = s.VB, s.Opaque, wire.StreamIDFrame(s.ID)
	before := len(p.out)
	p.out = message.Append(p.out, moreValue...)
	p.window.use(len(p.out) - before)
	if len(p.out) >= flushSize {
		return p.Flush()
	}
	return nil
}

func (p *producer) Flush() error { return p.conn.write(&p.out) }
