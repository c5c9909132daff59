package feed

import (
	"bytes"
	"slices"

	"millrace/internal/store/postgres/mapping"
	"millrace/schema"
)

// An insert is a document's first revision.
const inserted, updated = 1, 2

// takeRow sends the change for an insert, an update or a delete. An update of the key is a delete and an insert.
func (d *decoder) takeRow(r *relation, kind byte, in *input) error {
	// Names, quotes and a few escapes; a row that needs more costs an allocation.
	size := 2*len(in.rest) + 2*len(r.columns)
	part := in.byte()
	hasOld, wholeOld := part != 'N', part == 'O' && len(r.partial) == 0
	if hasOld {
		if d.old.read(in); !r.identifies(&d.old) {
			return r.unreadable()
		}
	}
	var oldKey []byte
	var xattrs schema.Xattrs
	if hasOld {
		oldKey = d.bytes.keep(r.rows.AppendKey(d.bytes.room(size), d.old.values))
	}
	if wholeOld {
		before := r.rows.AppendDocument(d.bytes.room(size), d.old.values)
		xattrs = schema.Xattrs(make([]byte, 0, len(before)+32)).Append(schema.BeforeXattr, before)
	}
	if kind == 'D' {
		d.send(r, schema.Deletion, updated, oldKey, nil, xattrs)
		return nil
	}

	if hasOld {
		in.byte()
	}
	if d.new.read(in); hasOld && len(d.new.values) == len(d.old.values) {
		// A TOAST value is never null, so a null here is one that the old row lacks too.
		d.new.unchanged = slices.DeleteFunc(d.new.unchanged, func(place int) bool {
			d.new.values[place] = d.old.values[place]
			return d.new.values[place] != nil
		})
	}
	if !r.identifies(&d.new) {
		return r.unreadable()
	}
	key, revision := d.bytes.keep(r.rows.AppendKey(d.bytes.room(size), d.new.values)), uint64(updated)
	if kind == 'I' {
		revision = inserted
	} else if hasOld && !bytes.Equal(key, oldKey) {
		d.send(r, schema.Deletion, updated, oldKey, nil, xattrs)
		revision, xattrs = inserted, nil
	}
	rows, values := r.rows, d.new.values
	if len(d.new.unchanged) > 0 {
		var err error
		if rows, values, xattrs, err = d.toast.fill(d.ctx, r, &d.new, d.xid, xattrs); err != nil {
			return err
		}
	}
	d.send(r, schema.Mutation, revision, key, d.bytes.keep(rows.AppendDocument(d.bytes.room(size), values)), xattrs)
	return nil
}

func (d *decoder) send(r *relation, op schema.Op, revision uint64, key, body []byte, xattrs schema.Xattrs) {
	r.ordinal++
	cas := mapping.CAS(body)
	if r.marker != nil {
		xattrs = append(r.marker.Xattrs(key, cas), xattrs...)
	}
	d.change = schema.Change{Op: op, Key: key, Body: body, Xattrs: xattrs, JSON: op == schema.Mutation, CAS: cas, Revision: revision,
		Collection: r.collection, Partition: partitionOf(key), Seq: d.seq, Ordinal: r.ordinal, SnapStart: d.seq - 1, SnapEnd: d.seq}
	r.sink.Change(&d.change)
}
