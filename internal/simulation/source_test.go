package simulation

import (
	"fmt"
	"math/bits"
	"slices"

	"millrace/schema"
)

var collection = &schema.Collection{Keyspace: schema.NewKeyspace("source", "", "")}

// body is a document's content.
type body struct {
	// edit numbers the application's write that the content comes from.
	edit byte
	// stage counts the write-backs that enriched it.
	stage byte
	// visits counts the function's writes to it on behalf of other documents.
	visits byte
}

func (b body) bytes() []byte { return []byte{b.edit, b.stage, b.visits} }

func bodyOf(change *schema.Change) body { return body{change.Body[0], change.Body[1], change.Body[2]} }

type author uint8

const (
	byApplication author = iota
	byWriteBack
	// byVisit is the function's write while it handles another document.
	byVisit
	// byOtherCollection only uses up a seqno.
	byOtherCollection
)

// version is one write, with the truth about it that only the checker may use.
type version struct {
	schema.Change
	author author
	// edit is the application's version that this one is, or derives from.
	edit *version
	// undone is set by the failover that loses it.
	undone bool
	// erased is set when a power cut or a full log takes a frame that holds it.
	erased bool
	// hidden is set when a snapshot leaves it out in favour of a visit.
	hidden bool
	// outrun is set when visits get in before every rerun of its write-back.
	outrun bool
	// repeated is set when its write-back runs in its place although it had been handled.
	repeated bool
}

func (v *version) String() string {
	name := fmt.Sprintf("%s@%d", v.Key, v.Seq)
	if v.author != byApplication {
		name += "*"
	}
	if v.Op != schema.Mutation {
		name = "-" + name
	}
	return name
}

// vBucket is the source. A version's CAS is its number among all that were ever written.
type vBucket struct {
	failovers schema.FailoverLog
	// surviving is the current history, by seqno from 1.
	surviving  []*version
	written    []*version
	replicated uint64
}

func (b *vBucket) high() uint64              { return uint64(len(b.surviving)) }
func (b *vBucket) history() uint64           { return b.failovers.Current() }
func (b *vBucket) byCAS(cas uint64) *version { return b.written[cas-1] }

// current returns a key's document or tombstone, or nil.
func (b *vBucket) current(key string) *version {
	for _, v := range slices.Backward(b.surviving) {
		if string(v.Key) == key {
			return v
		}
	}
	return nil
}

func (b *vBucket) live(key string) *version {
	if v := b.current(key); v != nil && v.Op == schema.Mutation {
		return v
	}
	return nil
}

// write stores a document, or deletes it if content is nil. Without a mark, a
// live document's xattrs stay as they are.
func (b *vBucket) write(by author, key string, content []byte, mark *schema.Mark) *version {
	v := &version{author: by, Change: schema.Change{Key: []byte(key), Body: content, Collection: collection,
		Seq: b.high() + 1, CAS: uint64(len(b.written) + 1)}}
	if content == nil {
		v.Op = schema.Deletion
	}
	if v.edit = v; by == byWriteBack || by == byVisit {
		v.edit = b.current(key).edit
	}
	if mark != nil {
		fields := mark.AppendJSON(nil)
		v.Xattrs = v.Xattrs.Append(schema.MarkerXattr,
			fmt.Appendf(fields[:len(fields)-1], `,"cas":"0x%016x","seqno":"0x%016x"}`, bits.ReverseBytes64(v.CAS), v.Seq))
	} else if before := b.live(key); before != nil {
		v.Xattrs = before.Xattrs
	}
	b.surviving, b.written = append(b.surviving, v), append(b.written, v)
	return v
}

// failOver keeps the seqnos up to keep. Like the server, it forgets histories that began above them.
func (b *vBucket) failOver(keep uint64) {
	for _, v := range b.surviving[keep:] {
		v.undone = true
	}
	b.surviving, b.replicated = b.surviving[:keep], min(b.replicated, keep)
	log := schema.FailoverLog{{History: b.history() + 1, After: keep}}
	for _, branch := range b.failovers {
		if branch.After <= keep {
			log = append(log, branch)
		}
	}
	b.failovers = log
}

// rollback is the server's answer to a stream request. It shares no code with the rules under test.
func (b *vBucket) rollback(from schema.Position) (to uint64, refused bool) {
	if from.Seq == 0 {
		return 0, false
	}
	entry := slices.IndexFunc(b.failovers, func(branch schema.Branch) bool { return branch.History == from.History })
	if entry < 0 {
		return 0, true
	}
	upper := b.high()
	if entry > 0 {
		upper = b.failovers[entry-1].After
	}
	if from.Seq == from.SnapStart {
		from.SnapEnd = from.Seq
	}
	if from.Seq == from.SnapEnd {
		from.SnapStart = from.Seq
	}
	return min(upper, from.SnapStart), from.SnapEnd > upper
}

// snapshot returns each key's last version in (after, end].
func (b *vBucket) snapshot(after, end uint64) (items []*version) {
	span := b.surviving[after:end]
	for i, v := range span {
		replaced := v.author == byOtherCollection
		for _, later := range span[i+1:] {
			if string(later.Key) == string(v.Key) {
				replaced = true
				v.hidden = v.hidden || later.author == byVisit
			}
		}
		if !replaced {
			items = append(items, v)
		}
	}
	return items
}
