package feed

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"millrace/internal/store"
	"millrace/internal/store/postgres/pgsql"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	defaultMaxRetainedWAL = 10 << 30
	// lookEvery bounds how long a table that has lost its key stays published, and so refuses updates.
	lookEvery = time.Second
	// A server that takes longer than answerWithin over a look is taken to be gone.
	answerWithin = 15 * time.Second
)

// journal is a slot and its publication.
type journal struct {
	*Database
	slot, publication string
	server            server
	// tables and wanted are parallel.
	wanted  []schema.Keyspace
	tables  []table
	refused map[schema.Keyspace]error

	// end is how far the WAL went at the last look, and reached how far it has been read.
	end, reached, released atomic.Uint64
	confirmable            confirmable
	// report asks that the server be told of those now.
	report tasks.Signal
}

func newJournal(d *Database, slot, publication string) *journal {
	return &journal{Database: d, slot: slot, publication: publication, refused: map[schema.Keyspace]error{}, report: tasks.NewSignal()}
}

func (j *journal) Release(seq uint64) {
	j.released.Store(seq)
	j.report.Raise()
}

func (j *journal) Unread() (size, limit uint64) {
	end := j.end.Load()
	return end - min(end, j.reached.Load()), cmp.Or(j.MaxRetainedWAL, defaultMaxRetainedWAL)
}

// Follow reads with no sinks too, so that the slot can move on.
func (j *journal) Follow(ctx context.Context, sinks map[schema.Keyspace]store.JournalSink, reached func(uint64)) error {
	ctx, fail := context.WithCancelCause(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer fail(nil)
	background.Go(func() {
		for tasks.Sleep(ctx, lookEvery) == nil {
			if err := j.lookAgain(ctx); err != nil {
				fail(err)
			}
		}
	})
	if j.server.Slot == nil && len(sinks) == 0 {
		<-ctx.Done()
		return context.Cause(ctx)
	}
	from := j.server.End
	for _, sink := range sinks {
		from = min(from, sink.From())
	}
	j.reached.Store(from)
	s, err := j.startStream(ctx, from)
	if err != nil {
		return err
	}
	defer s.close()
	defer context.AfterFunc(ctx, s.close)()
	background.Go(func() { fail(j.keepReporting(ctx, s)) })

	d := newDecoder(ctx, j, sinks, s.arrived, func(seq uint64) {
		if seq > j.reached.Load() {
			j.reached.Store(seq)
			reached(seq)
		}
	})
	defer d.close()
	// Between the look and the start, another reader may have moved the slot.
	for err = j.checkSlot(ctx, from); err == nil && ctx.Err() == nil; {
		var message []byte
		if message, err = s.receive(); err != nil {
			err = j.Unavailable(err)
		} else {
			err = d.take(message)
		}
	}
	fail(err)
	return context.Cause(ctx)
}

// keepReporting runs beside the reader, so that the server hears from one that is blocked.
func (j *journal) keepReporting(ctx context.Context, s *stream) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-j.report:
		case <-ctx.Done():
			return nil
		}
		confirm, asStandby := j.confirmable.take(j.released.Load())
		if err := s.report(j.reached.Load(), confirm); err != nil {
			return j.Unavailable(err)
		} else if asStandby {
			j.promptStandbys(ctx)
		}
	}
}

func (j *journal) checkSlot(ctx context.Context, from uint64) error {
	var now server
	err := j.Lend(ctx, func(conn *pgconn.PgConn) error { return pgsql.Ask(ctx, conn, &now, serverQuery, j.slot, j.publication) })
	if err == nil && (now.Slot == nil || now.Slot.Start > from) {
		err = fmt.Errorf("the slot %s has been moved by another reader", j.slot)
	}
	return err
}

// lookAgain fails if a table is not as it was kept. It also ends a blocked
// reader once the server is stopping, which would otherwise wait for it.
func (j *journal) lookAgain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	return j.Lend(ctx, func(conn *pgconn.PgConn) error {
		var end uint64
		if err := pgsql.Ask(ctx, conn, &end, "SELECT to_json(pg_current_wal_flush_lsn() - '0/0')"); err != nil {
			return err
		}
		j.end.Store(end)
		if err := j.confirmable.advance(ctx, conn, end); err != nil {
			return err
		}
		now, err := describe(ctx, conn, j.publication, j.wanted...)
		if err == nil && !reflect.DeepEqual(now, j.tables) {
			err = store.ErrTablesChanged
		}
		return err
	})
}
