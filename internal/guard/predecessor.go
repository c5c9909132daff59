package guard

import (
	"context"

	"millrace/internal/store"
	"millrace/schema"
)

// WrittenBy reports whether a change is the predecessor's write to its source.
func WrittenBy(p *schema.Predecessor, change *schema.Change) bool {
	return p.Is(versionOf(change).mark.Instance)
}

// Inheriting shows the guard a predecessor's writes as the function's own to another document.
// The function skips them, so a write-back that meets one must run again on it, not just be dropped.
func Inheriting(docs store.Documents, p *schema.Predecessor, instance string) store.Documents {
	return inherited{docs, p, schema.Mark{Instance: instance}}
}

type inherited struct {
	store.Documents
	predecessor *schema.Predecessor
	mark        schema.Mark
}

func (d inherited) Current(ctx context.Context, key []byte) (*schema.Change, error) {
	current, err := d.Documents.Current(ctx, key)
	if err != nil || !WrittenBy(d.predecessor, current) {
		return current, err
	}
	xattrs := d.mark.Xattrs(versionOf(current).root)
	for name, value := range current.Xattrs.All() {
		if string(name) != schema.MarkerXattr {
			xattrs = xattrs.Append(string(name), value)
		}
	}
	current.Xattrs = xattrs
	return current, nil
}

// Holes follows one partition's stream. Couchbase's marker names no origin, so only
// a seqno that the stream left out can tell that a write may hide another version.
type Holes struct{ last, highest uint64 }

// HolesAfter starts at a position, and knows nothing of what lies below it.
func HolesAfter(seq uint64) Holes { return Holes{seq, seq} }

// Pass takes each change in turn. It reports whether a seqno before it and above whole,
// the end of the last snapshot read whole, was left out.
func (h *Holes) Pass(change *schema.Change, whole uint64) bool {
	if change.Seq > h.last+1 {
		h.highest = change.Seq - 1
	}
	h.last = change.Seq
	return h.highest > whole
}
