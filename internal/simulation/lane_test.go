package simulation

import (
	"errors"
	"fmt"
	"io"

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
	catchUp  catchUp
}

func (r record) String() string {
	return fmt.Sprintf("%v, read up to message %d, behind: %t, catch-up %d", r.position, r.read.Seq, r.behind, r.catchUp.id)
}

// catchUp has id 0 if there is none.
type catchUp struct {
	id   int
	from schema.Position
}

// lane mirrors lane.go and reading.go in consumer. It is lost in a crash.
type lane struct {
	*world
	now, stored           record
	doubtBelow            uint64
	doubtKnown, secureAll bool
	// pausing ends the lane cleanly, and reconnected its pass.
	pausing, reconnected bool
}

func (l *lane) interrupted() bool { return l.pausing || l.reconnected }

func (l *lane) hold() {
	l.stored = l.record.get()
	l.now = l.stored
	for !l.pausing {
		l.reconnected = false
		l.tracef("pass ends: %v", l.pass())
	}
	for errors.Is(l.checkpoint(l.now, never), store.ErrHistoryChanged) {
		must(l.reconcile(never))
	}
	l.tracef("paused")
}

func (l *lane) pass() error {
	// A power cut may have taken back the last write of the record.
	l.swap(l.stored)
	log, err := l.reconcile(l.interrupted)
	if err != nil {
		return err
	}
	if l.secureAll = true; l.now.behind || l.catchUpStartsAhead() {
		l.requestCatchUp()
	}
	cursor := &position.Cursor{Position: l.now.position, Log: log}
	l.roundTrip()
	if id := l.now.catchUp.id; id != 0 {
		if l.queue == nil {
			return l.fallBehind()
		}
		return l.follow(cursor, l.queue.read(id, schema.Place{}), schema.Place{})
	}
	r := l.log.read(0, l.now.read)
	l.roundTrip()
	floor := l.floor.get()
	if verdict, err := l.judge(cursor, schema.Span{From: floor, To: floor}); err != nil {
		return err
	} else if verdict == position.Gap {
		return l.fallBehind()
	}
	return l.follow(cursor, r, l.now.read)
}

// judge asks the source about a history that the cursor does not know.
func (l *lane) judge(cursor *position.Cursor, span schema.Span) (position.Verdict, error) {
	if verdict := cursor.Judge(span); verdict != position.Unknown {
		return verdict, nil
	}
	if l.roundTrip(); cursor.Learn(span, l.source.failovers) {
		return position.Skip, errLookAgain
	}
	return position.Skip, nil
}

func (l *lane) fallBehind() error {
	l.now.behind = true
	return errGap
}

func (l *lane) catchUpStartsAhead() bool {
	from, at := l.now.catchUp.from, l.now.position
	return l.now.catchUp.id != 0 && (from.History != at.History || from.Seq > at.Seq)
}

func (l *lane) requestCatchUp() {
	if l.queue == nil {
		l.queue = &messages{}
	}
	l.catchUps++
	request := l.stored
	request.behind, request.catchUp = false, catchUp{l.catchUps, l.now.position}
	l.tracef("request catch-up %v", request.catchUp)
	l.swap(request)
	l.now.behind, l.now.catchUp = false, request.catchUp
}

func (l *lane) follow(cursor *position.Cursor, r *reader, read schema.Place) (err error) {
	w := l.newWindow(l.now.position, read)
	checkpoints := l.startCheckpoints(w)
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
		l.now.catchUp = catchUp{}
	}
	return err
}

func (l *lane) withProgress(w *window) record {
	next := l.now
	if next.position = w.finished; next.catchUp.id == 0 {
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
		switch verdict, err := l.judge(cursor, frame.Span); {
		case err != nil:
			return err
		case verdict == position.Gap:
			return errGap
		case verdict == position.Take:
			work = l.take(cursor, frame)
		}
	}
	w.admit(r.resume, work)
	return nil
}

func (l *lane) take(cursor *position.Cursor, frame *schema.Frame) *frameWork {
	work, doubts := &frameWork{}, l.handler.deletesFromSource || l.now.catchUp.id != 0
	cursor.Take(frame, func(change *schema.Change, whole uint64) {
		origin, run := guard.Admit(instance, change, whole)
		work.tasks = append(work.tasks, &task{change: change, origin: origin, done: !run,
			doubtful: doubts && change.SnapEnd < l.doubtBelow})
	})
	work.to = cursor.Position
	l.tracef("take up to %v", work.to)
	return work
}
