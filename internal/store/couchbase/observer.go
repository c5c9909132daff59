package couchbase

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/store"
	"millrace/schema"
)

var errUnnamed = errors.New("name a new collection")

// observer turns the events of one DCP stream request into calls of a sink.
type observer struct {
	*stream
	ended chan error
	// began is the stream's seqno when the request was made.
	began uint64
	// accepted is the server's answer to the request, until it has been acted on.
	accepted atomic.Pointer[acceptance]

	mu       sync.Mutex
	detached bool
	// (snapStart, snapEnd] is the snapshot being read. A marker alone moves no position.
	snapStart, snapEnd uint64
	// change is lent to the sink.
	change schema.Change
}

type acceptance struct {
	log  schema.FailoverLog
	from uint64
}

// attached runs handle unless the request has been given up.
func (o *observer) attached(handle func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.detached {
		return
	}
	if accepted := o.accepted.Load(); accepted != nil {
		o.accepted.Store(nil)
		o.adopt(accepted)
	}
	handle()
}

func (o *observer) detach() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.detached = true
}

// finish never blocks. The first end counts.
func (o *observer) finish(err error) {
	select {
	case o.ended <- err:
	default:
	}
}

// cut ends the request before the server has, and needs o.mu.
func (o *observer) cut(err error) {
	o.detached = true
	o.finish(err)
}

// adopt moves to the newest history, since an old one with newer seqnos would be rolled back.
func (o *observer) adopt(accepted *acceptance) {
	if accepted.log.Current() == o.position.History {
		return
	}
	if !accepted.log.Keeps(o.position) {
		o.position = schema.PositionAt(0, accepted.from)
	}
	o.position.History = accepted.log.Current()
	o.sink.Branch(o.position)
}

func (o *observer) advance(seq uint64, urgent bool) {
	if seq > o.position.Seq {
		o.position = o.position.Advance(seq, o.snapStart, o.snapEnd)
		o.sink.Advance(o.position, urgent)
	}
}

func (o *observer) pass(seq uint64) { o.attached(func() { o.advance(seq, true) }) }

func (o *observer) deliver(change schema.Change, collectionID uint32, datatype uint8) {
	o.attached(func() {
		if change.Seq <= o.position.Seq {
			return
		}
		var err error
		if change.Collection, err = o.feed.collection(collectionID); err != nil {
			o.cut(fmt.Errorf("%w: %w", errUnnamed, err))
			return
		} else if change.Collection == nil {
			o.advance(change.Seq, true)
			return
		}
		if datatype&uint8(memd.DatatypeFlagXattrs) != 0 && len(change.Body) >= 4 {
			end := min(4+int(binary.BigEndian.Uint32(change.Body)), len(change.Body))
			change.Xattrs, change.Body = change.Body[4:end], change.Body[end:]
		}
		change.JSON = change.Op == schema.Mutation && datatype&uint8(memd.DatatypeFlagJSON) != 0
		change.Partition = o.partition
		change.SnapStart = o.position.WholeUpTo(o.snapStart)
		o.position = o.position.Advance(change.Seq, o.snapStart, o.snapEnd)
		change.SnapEnd = o.position.SnapEnd
		o.change = change
		o.sink.Change(&o.change, o.position)
		o.change = schema.Change{}
	})
}

// SnapshotMarker also ends the snapshot before it, whose last seqnos may have been invisible.
func (o *observer) SnapshotMarker(marker gocbcore.DcpSnapshotMarker) {
	o.attached(func() {
		o.advance(o.snapEnd, !o.position.Complete())
		o.snapStart, o.snapEnd = o.snapEnd, marker.EndSeqNo
	})
}

func (o *observer) Mutation(m gocbcore.DcpMutation) {
	o.deliver(schema.Change{Op: schema.Mutation, Key: m.Key, Body: m.Value, Seq: m.SeqNo, CAS: m.Cas,
		Revision: m.RevNo, Flags: m.Flags, Expiry: m.Expiry}, m.CollectionID, m.Datatype)
}

func (o *observer) Deletion(d gocbcore.DcpDeletion) {
	o.deliver(schema.Change{Op: schema.Deletion, Key: d.Key, Body: d.Value, Seq: d.SeqNo, CAS: d.Cas,
		Revision: d.RevNo}, d.CollectionID, d.Datatype)
}

func (o *observer) Expiration(e gocbcore.DcpExpiration) {
	o.deliver(schema.Change{Op: schema.Expiration, Key: e.Key, Seq: e.SeqNo, CAS: e.Cas, Revision: e.RevNo}, e.CollectionID, 0)
}

// SeqNoAdvanced on a filtered stream mostly stands for other collections' writes, which nobody waits for.
func (o *observer) SeqNoAdvanced(a gocbcore.DcpSeqNoAdvanced) {
	o.attached(func() {
		o.snapEnd = max(o.snapEnd, a.SeqNo)
		o.advance(a.SeqNo, o.feed.filter == nil || !o.position.Complete())
	})
}

// End of a bounded stream vouches for every seqno up to its end. If the last snapshot
// is unfinished, the stream first asks for the rest, until that brings nothing.
func (o *observer) End(_ gocbcore.DcpStreamEnd, err error) {
	o.attached(func() {
		if err == nil && o.end != store.Endless {
			if o.snapEnd <= o.end && (o.position.Complete() || o.position.Seq == o.began) {
				o.snapEnd = o.end
				o.advance(o.end, true)
			}
			o.end = max(o.end, o.snapEnd)
		}
		o.finish(translate(err))
	})
}

func (o *observer) CreateScope(e gocbcore.DcpScopeCreation) {
	o.feed.addScope(e.ScopeID, string(e.Key))
	o.pass(e.SeqNo)
}

func (o *observer) CreateCollection(e gocbcore.DcpCollectionCreation) {
	o.feed.addCollection(e.ScopeID, e.CollectionID, string(e.Key))
	o.pass(e.SeqNo)
}

func (o *observer) DeleteScope(e gocbcore.DcpScopeDeletion) {
	filter := o.feed.filter
	o.dropped(e.SeqNo, filter != nil && filter.CollectionIDs == nil && filter.ScopeID == e.ScopeID)
}

func (o *observer) DeleteCollection(e gocbcore.DcpCollectionDeletion) {
	filter := o.feed.filter
	o.dropped(e.SeqNo, filter != nil && slices.Contains(filter.CollectionIDs, e.CollectionID))
}

// dropped stops at the drop of what the filter names. The rest of the snapshot would
// move the position past the changes of a new scope or collection with the same name.
func (o *observer) dropped(seq uint64, filtered bool) {
	o.attached(func() {
		if o.advance(seq, true); filtered {
			o.cut(store.ErrNoCollection)
		}
	})
}

func (o *observer) FlushCollection(e gocbcore.DcpCollectionFlush)         { o.pass(e.SeqNo) }
func (o *observer) ModifyCollection(e gocbcore.DcpCollectionModification) { o.pass(e.SeqNo) }

// OSOSnapshot never comes: out-of-order backfills are not asked for.
func (o *observer) OSOSnapshot(gocbcore.DcpOSOSnapshot) {}
