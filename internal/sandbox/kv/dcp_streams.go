package kv

import (
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/engine"
	"millrace/internal/sandbox/wire"
)

const (
	streamFlagFromLatest   = memd.DcpStreamAddFlag(0x40)
	streamFlagIgnorePurged = memd.DcpStreamAddFlag(0x80)

	flagsThatEndNow   = memd.DcpStreamAddFlagDiskOnly | memd.DcpStreamAddFlagLatest
	servedStreamFlags = flagsThatEndNow | memd.DcpStreamAddFlagActiveOnly | memd.DcpStreamAddFlagStrictVBUUID |
		streamFlagFromLatest | streamFlagIgnorePurged

	maxStreamOptionsSize = 64 << 10
)

func (p *producer) requestStream() error { return p.conn.scripted(StreamRequest, nil, p.openStream) }

func (p *producer) openStream() error {
	c := p.conn
	extras, vb, txn := c.request.Extras, c.request.VB, c.txn()
	flags := memd.DcpStreamAddFlag(be.Uint32(extras))
	if flags&^servedStreamFlags != 0 {
		return wire.NotSupported
	}
	request := engine.StreamRequest{
		VB: vb, Opaque: c.request.Opaque,
		Start: be.Uint64(extras[8:]), End: be.Uint64(extras[16:]), UUID: be.Uint64(extras[24:]),
		SnapStart: be.Uint64(extras[32:]), SnapEnd: be.Uint64(extras[40:]),
		StrictUUID: flags&memd.DcpStreamAddFlagStrictVBUUID != 0, IgnorePurged: flags&streamFlagIgnorePurged != 0,
	}
	high := txn.HighSeq(vb)
	if flags&streamFlagFromLatest != 0 {
		request.UUID, request.Start, request.SnapStart, request.SnapEnd = txn.History(vb)[0].UUID, high, high, high
	}
	if flags&flagsThatEndNow != 0 {
		// A start above the high seqno calls for a rollback, not a range error.
		request.End = max(high, request.Start)
	}
	if err := p.readStreamOptions(&request); err != nil {
		return err
	}
	stream, err := txn.OpenStream(p.feed, request)
	if rollback, ok := errors.AsType[engine.RollbackError](err); ok {
		c.reply(wire.Packet{Status: wire.Rollback, Value: be.AppendUint64(nil, rollback.Seq)})
		return nil
	}
	if err != nil {
		return err
	}
	c.opened = append(c.opened, stream)
	return c.failoverLog()
}

func (p *producer) closeStream() error {
	c := p.conn
	if p.streamIDs != (c.frames.StreamID != 0) {
		return wire.BadStreamID
	}
	if err := p.feed.CloseStream(c.request.VB, c.frames.StreamID); err != nil {
		return err
	}
	return c.acknowledge()
}

// hexID is a scope's or collection's id in JSON.
type hexID uint32

func (id *hexID) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 16, 32)
	*id = hexID(n)
	return err
}

// readStreamOptions takes the filter and the stream id from the request's value.
func (p *producer) readStreamOptions(request *engine.StreamRequest) error {
	c := p.conn
	var options struct {
		Scope       *hexID  `json:"scope"`
		Collections []hexID `json:"collections"`
		ManifestUID hexID   `json:"uid"`
		StreamID    uint16  `json:"sid"`
	}
	value, knowsCollections := c.request.Value, c.features.has(memd.FeatureCollections)
	if len(value) > 0 && (!knowsCollections || len(value) > maxStreamOptionsSize || json.Unmarshal(value, &options) != nil) {
		return wire.Invalid
	}
	request.ID = options.StreamID
	filter := &request.Filter
	switch {
	case p.streamIDs != (options.StreamID != 0):
		return wire.BadStreamID
	case uint64(options.ManifestUID) > c.bucket.Manifest().UID:
		return wire.ManifestAhead
	case !knowsCollections:
		filter.Kind = engine.Legacy
	case options.Collections != nil:
		if options.Scope != nil || len(options.Collections) == 0 {
			return wire.Invalid
		}
		filter.Kind = engine.ByCollections
		slices.Sort(options.Collections)
		for _, id := range slices.Compact(options.Collections) {
			filter.Collections = append(filter.Collections, uint32(id))
		}
	case options.Scope != nil:
		filter.Kind, filter.Scope = engine.ByScope, uint32(*options.Scope)
	}
	return nil
}
