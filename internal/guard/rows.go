package guard

import (
	"cmp"
	"context"
	"maps"
	"math"

	"github.com/cespare/xxhash/v2"

	"millrace/internal/script/jsonscan"
	"millrace/internal/store"
	"millrace/schema"
)

// rowSeq stands for the seqno that a row read from its table does not have.
const rowSeq = math.MaxUint64

// Watch returns the table for the guard and all other writes to use. None of them is committed unless leased agrees.
func (l *RowLedger) Watch(table store.Table, keyspace schema.Keyspace, leased func() bool) store.Documents {
	return &rows{table, l, xxhash.Sum64String(keyspace.String()), func(uint64) bool { return leased() }, nil}
}

type rows struct {
	store.Table
	ledger *RowLedger
	// salt keeps the versions of different tables apart.
	salt   uint64
	fence  func(uint64) bool
	recall Recall
}

// Recall returns the mark of a row's version, or the zero Mark if the function did not write it.
type Recall func(ctx context.Context, cas uint64) (schema.Mark, error)

// Recalling returns a table of Watch's that asks recall about each version which its ledger does not know.
func Recalling(table store.Documents, recall Recall) store.Documents {
	asking := *table.(*rows)
	asking.recall = recall
	return &asking
}

// confirming notes a mark before its write commits, so that no reader finds the row without it.
func (r *rows) confirming(w store.Write) store.Write {
	if w.Confirm = r.fence; w.Mark != nil && w.Op != store.Delete {
		mark, before := *w.Mark, w.CAS
		w.Confirm = func(cas uint64) bool {
			// A write that changed nothing leaves the row as whoever wrote it did.
			if cas != before {
				r.ledger.note(cas^r.salt, mark)
			}
			return r.fence(cas)
		}
	}
	return w
}

func (r *rows) Write(ctx context.Context, w store.Write) (uint64, error) {
	return r.Table.Write(ctx, r.confirming(w))
}

func (r *rows) Send(w store.Write, done func(uint64, error)) { r.Table.Send(r.confirming(w), done) }

func (r *rows) Current(ctx context.Context, key []byte) (*schema.Change, error) {
	current, err := r.Table.Current(ctx, key)
	if err != nil {
		return nil, err
	}
	current.Seq = rowSeq
	mark := r.ledger.Find(current.CAS ^ r.salt)
	if mark.Instance == "" && r.recall != nil {
		if mark, err = r.recall(ctx, current.CAS); err != nil {
			return nil, err
		}
	}
	if mark.Instance != "" {
		current.Xattrs = mark.Xattrs(current.CAS)
	}
	return current, nil
}

// rowHas reports whether current is a row that has the values of body in all of the event's columns.
// The table may have gained or lost others since.
func rowHas(current, event *schema.Change, body []byte) bool {
	if current == nil || current.Seq != rowSeq || event.Op != schema.Mutation {
		return false
	}
	row, wanted := fieldsOf(current.Body), fieldsOf(body)
	for name := range fieldsOf(event.Body) {
		if value, exists := row[name]; exists && !jsonscan.Equal(value, cmp.Or(wanted[name], "null")) {
			return false
		}
	}
	return true
}

// adoptRow takes a row for the event's version if it has the event's values, or those of a write that was made
// before a crash. If the row is the application's doing after all, its event follows, and finds itself the origin.
func (g *WriteBack) adoptRow(current *schema.Change, body []byte) bool {
	if rowHas(current, g.event, body) {
		g.expected, g.mark.Origin = true, schema.Origin{CAS: current.CAS, Seq: rowSeq}
	}
	return g.expected
}

func fieldsOf(body []byte) map[string]string {
	return maps.Collect(jsonscan.Fields(jsonscan.Borrow(body)))
}
