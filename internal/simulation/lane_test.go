package simulation

import (
	"errors"
	"io"
	"strconv"

	"millrace/internal/guard"
	"millrace/internal/position"
	"millrace/internal/store"
	"millrace/schema"
)

const instance = "function"

var (
	errGap       = errors.New("changes are missing before a frame")
	errLookAgain = errors.New("the lane must start a new pass")
)

// record is what matters of schema.LaneRecord for one partition.
type record struct {
	position schema.Position
	read     schema.Place
	behind   bool
	catchUp  string
}

// lane mirrors lane.go and reading.go in consumer. It is lost in a crash.
type lane struct {
	*world
	now, stored record
	doubtBelow  uint64
	doubtKnown  bool
	// pausing ends the lane cleanly, and reconnected its pass.
	pausing, reconnected bool
}

func (l *lane) interrupted() bool { return l.pausing || l.reconnected }

func (l *lane) hold() {
	l.stored = l.record.get()
	l.now = l.stored
	for !l.pausing {
		if l.reconnected {
			// A power cut may have taken back the request for a catch-up.
			l.record.set(l.stored)
		}
		l.reconnected = false
		l.tracef("pass ends: %v", l.pass())
	}
	for errors.Is(l.checkpoint(l.now, never), store.ErrHistoryChanged) {
		must(l.reconcile(never))
	}
	l.tracef("paused")
}

func (l *lane) pass() error {
	log, err := l.reconcile(l.interrupted)
	if err != nil {
		return err
	}
	if l.now.behind {
		if err := l.requestCatchUp(); err != nil {
			return err
		}
	}
	cursor := &position.Cursor{Position: l.now.position, Log: log}
	l.roundTrip()
	if l.now.catchUp != "" {
		if queue := l.queues[l.now.catchUp]; queue != nil {
			return l.follow(cursor, queue.read(schema.Place{}))
		}
		return l.fallBehind()
	}
	r := l.log.read(l.now.read)
	l.roundTrip()
	floor := l.floor.get()
	if span := (schema.Span{From: floor, To: floor}); cursor.Judge(span) == position.Unknown && l.failedOver(cursor, span) {
		return errLookAgain
	}
	if cursor.Below(floor) {
		return l.fallBehind()
	}
	return l.follow(cursor, r)
}

// failedOver asks the source about a history that the cursor does not know.
func (l *lane) failedOver(cursor *position.Cursor, unknown schema.Span) bool {
	l.roundTrip()
	return cursor.Learn(unknown, l.source.failovers)
}

func (l *lane) fallBehind() error {
	l.now.behind = true
	return errGap
}

func (l *lane) requestCatchUp() error {
	l.now.catchUp = ""
	if err := l.checkpoint(l.now, l.interrupted); err != nil {
		return err
	}
	l.catchUps++
	l.now.behind, l.now.catchUp = false, strconv.Itoa(l.catchUps)
	l.queues = map[string]*messages{l.now.catchUp: {}}
	return l.checkpoint(l.now, l.interrupted)
}

func (l *lane) follow(cursor *position.Cursor, r *reader) (err error) {
	w := l.newWindow(l.now.position, r.resume)
	checkpoints := l.startCheckpoints(w, r.stream)
	ended := func() bool { return l.interrupted() || checkpoints.failure != nil }
	for err == nil {
		if l.await(func() bool { return ended() || r.pending() }); ended() {
			err = errLookAgain
		} else {
			err = l.admit(cursor, r, w)
		}
	}
	if errors.Is(err, io.EOF) {
		err = w.runOut(ended)
	}
	w.stop()
	checkpoints.stop()
	l.now = l.withProgress(w)
	if errors.Is(err, errGap) {
		return l.fallBehind()
	} else if err == nil {
		l.now.catchUp = ""
	}
	return err
}

func (l *lane) withProgress(w *window) record {
	next := l.now
	if next.position = w.finished; next.catchUp == "" {
		next.read = w.readWhole()
	}
	return next
}

func (l *lane) admit(cursor *position.Cursor, r *reader, w *window) error {
	frame, err := r.deliver()
	if err != nil {
		return err
	}
	var work *frameWork
	if frame != nil {
		switch cursor.Judge(frame.Span) {
		case position.Gap:
			return errGap
		case position.Unknown:
			if l.failedOver(cursor, frame.Span) {
				return errLookAgain
			}
		case position.Take:
			work = l.take(cursor, frame)
		case position.Skip:
		}
	}
	w.admit(r.resume, work)
	return nil
}

func (l *lane) take(cursor *position.Cursor, frame *schema.Frame) *frameWork {
	work := &frameWork{}
	cursor.Take(frame, func(change *schema.Change, whole uint64) {
		origin, run := guard.Admit(instance, change, whole)
		work.tasks = append(work.tasks, &task{change: change, origin: origin, done: !run || !l.handler.handles(change),
			doubtful: l.handler.deletesFromSource && change.SnapEnd < l.doubtBelow})
	})
	work.to = cursor.Position
	l.tracef("take up to %v", work.to)
	return work
}
