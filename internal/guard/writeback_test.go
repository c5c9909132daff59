package guard_test

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"testing"

	"github.com/stretchr/testify/require"

	"millrace/internal/guard"
	"millrace/internal/store"
	"millrace/schema"
)

const us = "function"

// document is a store that holds one key. Seqnos count from 1, and CAS values from 101.
type document struct {
	schema.Change
	xattrs      map[string]string
	beforeWrite func()
}

func macroCAS(cas uint64) string { return fmt.Sprintf("0x%016x", bits.ReverseBytes64(cas)) }

// change makes the next version, with an xattr if name is given. A nil body deletes.
func (d *document) change(body []byte, name string, value func(cas string) string) *schema.Change {
	if d.xattrs == nil || d.Op != schema.Mutation {
		d.xattrs = map[string]string{}
	}
	d.Change = schema.Change{Key: []byte("A"), Body: body, Seq: d.Seq + 1, CAS: d.Seq + 101}
	if body == nil {
		d.Op = schema.Deletion
	}
	if name != "" {
		d.xattrs[name] = value(macroCAS(d.CAS))
	}
	for name, value := range d.xattrs {
		d.Xattrs = d.Xattrs.Append(name, []byte(value))
	}
	change := d.Change
	return &change
}

func (d *document) put(body string) *schema.Change { return d.change([]byte(body), "", nil) }

func (d *document) remove() *schema.Change { return d.change(nil, "", nil) }

func (d *document) marked(body []byte, mark schema.Mark) *schema.Change {
	return d.change(body, schema.MarkerXattr, func(cas string) string {
		fields := mark.AppendJSON(nil)
		return fmt.Sprintf(`%s,"cas":%q}`, fields[:len(fields)-1], cas)
	})
}

// visit is the function's write while it handles another document.
func (d *document) visit(body string) *schema.Change {
	return d.marked([]byte(body), schema.Mark{Instance: us})
}

func (d *document) importBySyncGateway() *schema.Change {
	before := macroCAS(d.CAS)
	return d.change(d.Body, "_mou", func(cas string) string { return fmt.Sprintf(`{"cas":%q,"pCas":%q}`, cas, before) })
}

func (d *document) checkpointCursor() *schema.Change {
	before := macroCAS(d.CAS)
	return d.change(d.Body, "_checkpoints", func(cas string) string { return fmt.Sprintf(`{"cursor":{"cas":%q,"pcas":%q}}`, cas, before) })
}

func (d *document) Get(context.Context, []byte) ([]byte, bool, error) {
	return nil, false, errors.ErrUnsupported
}

func (d *document) Current(context.Context, []byte) (*schema.Change, error) {
	if d.Seq == 0 {
		return nil, store.ErrNotFound
	}
	change := d.Change
	return &change, nil
}

func (d *document) Write(_ context.Context, w store.Write) (uint64, error) {
	if d.beforeWrite != nil {
		d.beforeWrite()
	}
	creates := w.Op == store.Insert || w.MustCreate
	switch live := d.Seq > 0 && d.Op == schema.Mutation; {
	case !live && !creates:
		return 0, store.ErrNotFound
	case live && (creates || w.CAS != 0 && w.CAS != d.CAS):
		return 0, store.ErrConflict
	case w.Mark == nil:
		return d.put(string(w.Body)).CAS, nil
	}
	return d.marked(w.Body, *w.Mark).CAS, nil
}

type invocation struct {
	guard.WriteBack
	t   *testing.T
	doc *document
}

func begin(t *testing.T, doc *document, event *schema.Change) *invocation {
	t.Helper()
	origin, run := guard.Admit(us, event, 0)
	require.True(t, run)
	inv := &invocation{t: t, doc: doc}
	inv.Begin(us, event, origin)
	return inv
}

// write deletes if body is empty, and checks that only a Written outcome changed the document.
func (inv *invocation) write(body string, want guard.Outcome) {
	inv.t.Helper()
	op, content, before := store.Upsert, []byte(body), inv.doc.CAS
	if body == "" {
		op, content = store.Delete, nil
	}
	_, outcome, err := inv.Write(inv.t.Context(), inv.doc, store.Write{Op: op, Body: content, Mark: &schema.Mark{}})
	require.NoError(inv.t, err)
	require.Equal(inv.t, want, outcome)
	require.Equal(inv.t, want == guard.Written, inv.doc.CAS != before)
}

func TestWriteBackPassesAnImportBetweenCheckpointAndWrite(t *testing.T) {
	var doc document
	inv := begin(t, &doc, doc.put("v1"))
	doc.checkpointCursor()
	doc.importBySyncGateway()
	inv.write("enriched", guard.Written)
}

func TestImportOfANewerVersionDropsTheWriteBack(t *testing.T) {
	var doc document
	inv := begin(t, &doc, doc.put("v1"))
	doc.put("v2")
	doc.importBySyncGateway()
	inv.write("enriched", guard.Dropped)
}

func TestImportOfOwnWriteIsSkipped(t *testing.T) {
	var doc document
	event := doc.put("v1")
	begin(t, &doc, event).write("enriched", guard.Written)
	_, run := guard.Admit(us, doc.importBySyncGateway(), event.Seq)
	require.False(t, run)
}

func TestEventThatWroteBackAndThrewCanBeRetried(t *testing.T) {
	var doc document
	event := doc.put("v1")
	origin, _ := guard.Admit(us, event, 0)
	begin(t, &doc, event).write("half done", guard.Written)

	require.False(t, guard.Superseded(us, event, origin, &doc.Change))
	begin(t, &doc, event).write("done", guard.Written)

	require.True(t, guard.Superseded(us, event, origin, doc.put("v2")))
}

func TestLockingDropsNoWriteBack(t *testing.T) {
	var doc document
	inv := begin(t, &doc, doc.put("v1"))
	doc.CAS += 1000
	inv.write("enriched", guard.Written)
}

func TestWriteAfterOwnDeleteIsAnInsert(t *testing.T) {
	var doc document
	inv := begin(t, &doc, doc.put("v1"))
	inv.write("", guard.Written)
	inv.write("", guard.Absent)
	inv.write("again", guard.Written)
}

func TestWriteBackDoesNotBringBackADeletedDocument(t *testing.T) {
	var doc document
	inv := begin(t, &doc, doc.put("v1"))
	doc.remove()
	inv.write("enriched", guard.Dropped)
}

func TestOnDeleteOnlyInserts(t *testing.T) {
	for name, c := range map[string]struct {
		meanwhile func(*document)
		want      guard.Outcome
	}{
		"over its tombstone":            {func(*document) {}, guard.Written},
		"over a purged tombstone":       {func(d *document) { *d = document{} }, guard.Written},
		"over a new document":           {func(d *document) { d.put("v2") }, guard.Dropped},
		"over a new, visited document":  {func(d *document) { d.put("v2"); d.visit("v2 visited") }, guard.Dropped},
		"over the function's tombstone": {func(d *document) { d.visit("new"); d.marked(nil, schema.Mark{Instance: us}) }, guard.Written},
		"over an earlier version's write-back, after a failover undid the deletion": {func(d *document) {
			d.marked([]byte("v1 enriched"), schema.Mark{Instance: us, Origin: schema.Origin{CAS: 101, Seq: 1}})
		}, guard.Dropped},
	} {
		t.Run(name, func(t *testing.T) {
			var doc document
			doc.put("v1")
			inv := begin(t, &doc, doc.remove())
			c.meanwhile(&doc)
			inv.write("stub", c.want)
		})
	}
}

func TestRerunOnAVisitIsNotTakenForItsEventsOwnWrite(t *testing.T) {
	var doc document
	event := doc.put("v1")
	origin, _ := guard.Admit(us, event, 0)
	doc.put("v2")
	doc.visit("v2 visited")
	inv := begin(t, &doc, event)
	inv.write("v1 enriched", guard.Dropped)
	inv.Begin(us, inv.Unseen(), origin)
	inv.write("v2 visited, enriched", guard.Written)
	_, run := guard.Admit(us, &doc.Change, 0)
	require.False(t, run)

	redelivered := begin(t, &doc, event)
	redelivered.write("v1 enriched", guard.Dropped)
	require.Equal(t, "v2 visited, enriched", string(redelivered.Unseen().Body))
}
