package functest

import (
	"errors"
	"fmt"
	"time"

	"millrace/consumer"
	"millrace/internal/store"
	"millrace/schema"
)

// maxEvents ends a function that keeps triggering itself.
const maxEvents = 100_000

var errEndless = fmt.Errorf("one step has made more than %d events: the function triggers itself without end, or the clock was advanced past too many timers", maxEvents)

// player takes a case's steps, in its worker process.
type player struct {
	*world
	function *consumer.Offline
	// events counts those of the present step.
	events int
}

func play(function *consumer.Offline, o order) Result {
	p := &player{world: newWorld(&o.Case, o.Function.Config.Source()), function: function}
	for _, d := range o.Case.Documents {
		p.put(schema.Mutation, &d)
	}
	p.changes = nil
	if err := function.Deploy(&o.Function, p.world); err != nil {
		p.stop(fmt.Errorf("the function cannot start: %w", err))
	}
	failures, place := []Failure{}, o.Case.Place
	for _, s := range o.Case.Steps {
		if p.stopped != nil {
			break
		}
		place, p.events = s.Place, 0
		if s.Document != nil {
			p.put(s.Op, s.Document)
		}
		if !s.Late {
			p.runUntil(p.now.Add(s.Advance))
		}
		if s.Expect != nil && p.stopped == nil {
			failures = append(failures, p.check(s.Expect)...)
			clear(p.effects)
		}
	}
	if p.stopped != nil {
		failures = append(failures, Failure{Place: place, What: p.stopped.Error()})
	}
	return Result{Failures: failures, Logs: p.lines}
}

// put makes a change as the application would.
func (p *player) put(op schema.Op, d *document) {
	write := store.Write{Key: []byte(d.ID), Body: d.Body}
	switch {
	case op != schema.Mutation:
		write.Op = store.Delete
	case d.Lifetime > 0:
		write.Expiry = uint32(min(p.now.Add(d.Lifetime).Unix(), 1<<32-1))
	case !d.Expiry.IsZero():
		write.Expiry = uint32(d.Expiry.Unix())
	}
	waiting := len(p.changes)
	version, err := p.write(d.In, &write)
	if errors.Is(err, store.ErrNotFound) {
		p.stop(fmt.Errorf("%s has no document %q: store it first, under given.documents or with an update", d.In, d.ID))
	} else if err != nil {
		p.stop(fmt.Errorf("%q cannot be stored: %w", d.ID, err))
	} else if version.Op = op; len(p.changes) > waiting {
		p.changes[waiting].Op = op
	}
}

// runUntil moves the clock from one expiry or timer to the next, and handles every change on the way.
func (p *player) runUntil(end time.Time) {
	for ; p.stopped == nil; p.events++ {
		if p.events > maxEvents {
			p.stop(errEndless)
		} else if len(p.changes) > 0 {
			change := p.changes[0]
			p.changes = p.changes[1:]
			p.noteFailure(change.Key, p.function.Handle(change))
		} else if next, due := p.advance(end); !due {
			return
		} else if next.timer != nil {
			p.noteFailure([]byte(next.timer.Callback+":"+next.timer.Reference), p.function.Fire(next.timer.ID()))
		} else {
			p.put(schema.Expiration, &document{In: next.at.keyspace, ID: next.at.key})
		}
	}
}

func (p *player) noteFailure(key []byte, failure error) {
	if failure != nil {
		p.note(errorsKind, fmt.Sprintf("%s: %v", key, failure))
	}
}
