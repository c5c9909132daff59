package consumer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/guard"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	// logPatience bounds a wait for a log that does not grow: if it is full, it is waiting for this function.
	logPatience, restAfterSilence = 30 * time.Second, 2 * time.Minute
	// advanceEvery is how often the producer is asked to bring a quiet lane up to the present.
	advanceEvery = 10 * time.Millisecond
	// keptRows bounds ownWrites.latest.
	keptRows = 1 << 14
)

var errLogSilent = errors.New("the log has stopped short of the source's present")

// ownWrites is what one lane of the log has shown of the function's writes to its table. A worker does not know
// of those that another made, or a trigger. The function will skip them, so no write-back may be dropped for one.
type ownWrites struct {
	mu     sync.Mutex
	ledger guard.RowLedger
	// latest has, by documentHash, the last change of some rows that the function will run.
	latest map[uint64]schema.Position
	// latest has every such change from wholeFrom on.
	wholeFrom schema.Position
	// The changes in (from, to] have been read, among which are all that were made before asOf.
	from uint64
	to   schema.Position
	asOf time.Duration
	// restUntil lets events go on after the log has been silent.
	restUntil time.Duration
}

func (o *ownWrites) learn(instance string, change *schema.Change) {
	if o.ledger.Learn(instance, change) {
		return
	} else if o.latest == nil || len(o.latest) == keptRows {
		if o.latest != nil {
			o.wholeFrom = placeOf(change)
		}
		o.latest = map[uint64]schema.Position{}
	}
	o.latest[documentHash(change)] = placeOf(change)
}

// followed reports whether the row is known to have a later event.
func (o *ownWrites) followed(event *schema.Change) bool {
	return placeOf(event).Before(o.latest[documentHash(event)])
}

func placeOf(change *schema.Change) schema.Position {
	return schema.Position{Seq: change.Seq - 1, Ordinal: change.Ordinal}
}

// recall returns the mark of the version of the event's row that has just been read, if the function
// wrote that. It need not tell if a later event of the row is to come.
func (inv *invocation) recall(ctx context.Context, state *bindingState, cas uint64) (mark schema.Mark, err error) {
	event, read := inv.task.change, inv.beat.now()
	if cas == event.CAS || inv.task.followed {
		return mark, nil
	}
	known, _ := state.ownWrites.LoadOrStore(inv.log.LaneOf(event.Partition), &ownWrites{})
	o := known.(*ownWrites)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.followed(event) && (o.asOf <= read || event.Seq <= o.from) && inv.beat.now() >= o.restUntil {
		err = inv.learnWrites(ctx, o, event)
	}
	// Only a full log can be waiting for this event. Otherwise the event waits for the log.
	if errors.Is(err, errLogSilent) && inv.logMayBeFull(ctx) {
		o.restUntil = inv.beat.now() + restAfterSilence
		err = inv.catalog.Warn(ctx, inv.Deployment, "own-writes", fmt.Sprintf("the log of %s stood still, so a write-back may have been "+
			"dropped because of the function's own write; replay --catch-up runs every row again", inv.log.Source))
	}
	if !o.followed(event) {
		mark = o.ledger.Find(cas)
		// A row that differs with no event to come, as after ALTER TABLE, is run again like the function's own write.
		if o.asOf > read && !placeOf(event).Before(o.wholeFrom) && !event.Copied && !inv.task.repeat {
			mark.Instance = inv.Deployment
		}
	}
	return mark, asUnavailable(err)
}

// secureDelete puts on disk the delete for which a write-back is dropped. If its
// commit was asynchronous, a crash could otherwise bring the row back with no event.
func (inv *invocation) secureDelete(ctx context.Context) error {
	if inv.task.followed {
		return nil
	}
	_, err := inv.source.HighSeqs(ctx)
	return asUnavailable(err)
}

func (w *worker) logMayBeFull(ctx context.Context) bool {
	services, _ := w.catalog.Services().List(ctx, catalog.All)
	return mayBeFull(w.log, services)
}

// mayBeFull is false if a silent log has no producer, or one that waits for the database's standby.
func mayBeFull(log schema.Log, services []catalog.Entry[schema.ServiceHeartbeat]) (may bool) {
	for _, s := range services {
		if slices.ContainsFunc(s.Value.Troubles[log.ID], func(t schema.Trouble) bool { return t.Kind == schema.CommitUnseen }) {
			return false
		}
		may = may || s.Value.Service == schema.Producer
	}
	return may
}

// learnWrites reads an event's lane up to the row's next event or the source's
// present. It starts no higher than the checkpoint, so that it serves the lane's other events too.
func (w *worker) learnWrites(ctx context.Context, o *ownWrites, event *schema.Change) error {
	began, number := w.beat.now(), w.log.LaneOf(event.Partition)
	present, err := w.source.HighSeqs(ctx)
	if err != nil {
		return err
	}
	record, err := w.catalog.Lanes.Get(ctx, catalog.LaneKey(w.Deployment, number))
	if err != nil {
		return err
	}
	if from := min(event.Seq-1, record.Value.Positions[0].Seq); from < o.from || from > o.to.Seq {
		o.from, o.to, o.asOf = from, schema.Position{Seq: from}, 0
	}
	if o.to.Seq < present[0] {
		err = w.awaitFrames(ctx, number, o.to, func(frame *schema.Frame) bool {
			for i := range frame.Changes {
				o.learn(w.Deployment, &frame.Changes[i])
			}
			o.to = frame.To
			return o.to.Seq < present[0] && !o.followed(event)
		})
	}
	if o.to.Seq >= present[0] {
		o.asOf = began
	}
	return err
}

// awaitFrames visits a lane's frames after a position, those to come included, until visit returns false.
func (w *worker) awaitFrames(ctx context.Context, number int, from schema.Position, visit func(*schema.Frame) bool) error {
	stream := eventlog.Lane(w.js, w.log, number)
	place, err := stream.LastUpTo(ctx, from)
	if err != nil {
		return err
	}
	reader, err := stream.Read(ctx, w.Deployment+"-own", place)
	if err != nil {
		return err
	}
	defer reader.Close()
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	silence := time.AfterFunc(logPatience, func() { stop(errLogSilent) })
	defer silence.Stop()
	var atEnd atomic.Bool
	atEnd.Store(true)
	go func() {
		for err := error(nil); err == nil; err = tasks.Sleep(ctx, advanceEvery) {
			if atEnd.Load() {
				_ = w.js.Conn().Publish(schema.AdvanceSubject(w.log.ID), nil) // The log gets there unasked too, only later.
			}
		}
	}()
	err = reader.Each(ctx, func(delivery eventlog.Delivery) error {
		silence.Reset(logPatience)
		atEnd.Store(delivery.Seq == delivery.Horizon)
		if delivery.Frame != nil && !visit(delivery.Frame) {
			return io.EOF
		}
		return reader.Ack(delivery.Seq)
	})
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
