package feed

import (
	"context"
	"errors"
	"iter"

	"millrace/internal/store"
	"millrace/internal/store/postgres/mapping"
	"millrace/internal/store/postgres/pgsql"
	"millrace/schema"
)

// decoder turns pgoutput's messages into changes.
type decoder struct {
	ctx     context.Context
	journal *journal
	reached func(seq uint64)
	// relations has the tables that are followed.
	relations map[uint32]*relation
	// root is set if the last message defined a partitioned table: the next then defines one of its partitions.
	root *relation
	// transaction is the one being sent, which view sees.
	transaction
	view     view
	old, new tuple
	change   schema.Change
	bytes    arena
	toast    toastReader
}

func newDecoder(ctx context.Context, j *journal, sinks map[schema.Keyspace]store.JournalSink, arrived iter.Seq[[]byte], reached func(uint64)) *decoder {
	d := &decoder{ctx: ctx, journal: j, reached: reached, relations: map[uint32]*relation{}}
	d.toast = toastReader{Database: j.Database, arrived: arrived, view: &d.view}
	for i := range j.tables {
		t := &j.tables[i]
		if sink := sinks[t.Keyspace]; sink != nil {
			d.relations[t.OID] = &relation{table: t, sink: sink, from: sink.From(), collection: &schema.Collection{Keyspace: t.Keyspace, ID: t.OID},
				partial: map[uint32]bool{}}
		}
	}
	return d
}

func (d *decoder) close() { d.toast.close() }

const (
	fullIdentity = 'f'
	// walHeaderBytes come before each of pgoutput's messages.
	walHeaderBytes = 24
)

var errDamaged = errors.New("the server sent a message that is not pgoutput's")

// take reads one message of the replication protocol.
func (d *decoder) take(message []byte) (err error) {
	in := &input{rest: message}
	switch in.byte() {
	case 'k':
		sent, _, wantsReply := in.uint64(), in.uint64(), in.byte() != 0
		if d.reached(sent); wantsReply {
			d.journal.report.Raise()
		}
	case 'w':
		in.take(walHeaderBytes)
		err = d.takeOutput(in)
	}
	if in.short {
		return errDamaged
	}
	return err
}

func (d *decoder) takeOutput(in *input) error {
	switch kind := in.byte(); kind {
	case 'B':
		if d.transaction = in.begin(); !in.short {
			return d.awaitVisible()
		}
	case 'C':
		in.take(9)
		d.reached(in.uint64())
	case 'R':
		oid, namespace, name, identity := in.uint32(), in.text(), in.text(), in.byte()
		if r := d.relations[oid]; r != nil {
			return d.redefine(r, identity == fullIdentity, in)
		} else if d.root != nil {
			d.root.notePartition(oid, pgsql.Quoted(namespace, name), identity == fullIdentity)
			d.root = nil
		}
	case 'M':
		transactional, _, prefix := in.byte() != 0, in.uint64(), in.text()
		if transactional && prefix == mapping.MarkerPrefix {
			d.mark(mapping.ParseMarker(in.sized()))
		}
	case 'T':
		count, _ := in.uint32(), in.byte()
		for ; count > 0 && !in.short; count-- {
			if r := d.needed(in.uint32()); r != nil {
				if err := r.sink.Truncated(d.seq); err != nil {
					return err
				}
			}
		}
	case 'I', 'U', 'D':
		if r := d.needed(in.uint32()); r != nil {
			return d.takeRow(r, kind, in)
		}
	}
	return nil
}

// needed returns nil unless a sink needs this transaction's changes to a table.
func (d *decoder) needed(oid uint32) *relation {
	r := d.relations[oid]
	if r == nil || d.seq <= r.from {
		return nil
	}
	if r.seq != d.seq {
		r.seq, r.ordinal, r.marker = d.seq, 0, nil
	}
	return r
}

func (d *decoder) mark(marker *mapping.Marker) {
	for oid, r := range d.relations {
		if r.Keyspace.Collection == marker.Table && r.Keyspace.Scope == marker.Schema && d.needed(oid) != nil {
			r.marker = marker
		}
	}
}
