package feed

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// maxRereads and rereadBytes bound the rows of one table that are read in one round trip.
	maxRereads  = 512
	rereadBytes = 4 << 20
)

// reread is an update that left out TOAST values, and once it has been read, the row as the table has it.
type reread struct {
	xid    uint32
	key    [][]byte
	result *pgconn.Result
}

func newReread(r *relation, row *tuple, xid uint32) reread {
	wanted := reread{xid: xid}
	for _, place := range r.rows.Key {
		wanted.key = append(wanted.key, bytes.Clone(row.values[place]))
	}
	return wanted
}

// presentRow reads an update's row. The rows of the updates that have arrived behind it come
// in the same round trip, for which every table of the slot waits.
func (t *toastReader) presentRow(ctx context.Context, r *relation, row *tuple, xid uint32) (*pgconn.Result, error) {
	wanted := newReread(r, row, xid)
	if len(r.rereads) == 0 || r.rereads[0].xid != xid || !slices.EqualFunc(r.rereads[0].key, wanted.key, bytes.Equal) {
		batch := []reread{wanted}
		for next := range t.comingRereads(r, xid) {
			if len(batch) >= r.rereadLimit {
				break
			}
			batch = append(batch, next)
		}
		var err error
		if r.rereads, err = t.readRows(ctx, r, batch); err != nil {
			return nil, err
		}
	}
	result := r.rereads[0].result
	r.rereads[0], r.rereads = reread{}, r.rereads[1:]
	return result, nil
}

// readRows returns the leading rows of the batch, and at least one unless it fails.
func (t *toastReader) readRows(ctx context.Context, r *relation, batch []reread) (_ []reread, err error) {
	if t.conn == nil {
		if t.conn, err = t.connect(ctx, nil); err != nil {
			return nil, err
		}
	}
	var queries pgconn.Batch
	// Every column is asked for, since some may have been dropped or renamed.
	queries.ExecParams("SELECT * FROM "+r.only()+" WHERE "+r.rows.CompareKey("=", 1), batch[0].key, nil, nil, nil)
	for _, next := range batch[1:] {
		queries.ExecPrepared("", next.key, nil, nil)
	}
	results := t.conn.ExecBatch(ctx, &queries)
	read, size := 0, 1
	for size < 2*rereadBytes && results.NextResult() {
		result := results.ResultReader().Read()
		if result.Err != nil {
			break
		}
		batch[read].result, read = result, read+1
		for _, value := range slices.Concat(result.Rows...) {
			size += len(value)
		}
	}
	r.rereadLimit = min(read*rereadBytes/size, 2*read, maxRereads)
	// A later row's failure is met again in its turn.
	if err := results.Close(); read == 0 {
		return nil, err
	}
	return batch[:read], nil
}

// comingRereads yields what the messages that have arrived will need of a table, up to the first that it cannot be sure of.
// They begin within the transaction xid.
func (t *toastReader) comingRereads(r *relation, xid uint32) iter.Seq[reread] {
	return func(yield func(reread) bool) {
		var row tuple
		for message := range t.arrived {
			in := &input{rest: message}
			if in.byte() != 'w' {
				continue
			}
			in.take(walHeaderBytes)
			switch kind := in.byte(); {
			case kind == 'R':
				return
			case kind == 'B':
				next := in.begin()
				if xid = next.xid; !t.view.sees(next) {
					return
				}
			case kind == 'U' && in.uint32() == r.OID:
				if in.byte() != 'N' {
					return
				}
				if row.read(in); in.short || !r.identifies(&row) || len(row.unchanged) > 0 && !yield(newReread(r, &row, xid)) {
					return
				}
			}
		}
	}
}
