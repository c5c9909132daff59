package producer

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"millrace/internal/eventlog"
	"millrace/internal/position"
	"millrace/schema"
)

const (
	// frameBytes is the size at which a frame stops growing and its stream waits.
	frameBytes = 256 << 10
	// gatherBytes is the size at which a frame that is left to fill is sent.
	gatherBytes = frameBytes / 2
	// unstoredBytes bounds the changes of one feed that are on their way to JetStream.
	unstoredBytes = 64 << 20
)

// outlet is what the writers of one feed share.
type outlet struct {
	ctx context.Context
	// fail ends ctx. After a frame is refused, none may follow it.
	fail     context.CancelCauseFunc
	unstored *semaphore.Weighted
	// turns, unless nil, has a token for each frame in flight.
	turns   chan struct{}
	sending sync.WaitGroup
	purged  func()
	traits  schema.Traits
}

func newOutlet(ctx context.Context, traits schema.Traits, warnPurged func(context.Context) error) *outlet {
	o := &outlet{traits: traits, unstored: semaphore.NewWeighted(unstoredBytes)}
	o.ctx, o.fail = context.WithCancelCause(ctx)
	o.purged = sync.OnceFunc(func() {
		if err := warnPurged(o.ctx); err != nil {
			o.fail(err)
		}
	})
	return o
}

// close waits for the frames in flight. No stream may be running.
func (o *outlet) close() {
	o.fail(nil)
	o.sending.Wait()
}

// writer is the store.Sink of one partition. It keeps one frame in flight; the
// next never waits to fill, and grows only meanwhile, or until it has a turn.
type writer struct {
	*outlet
	partition uint16
	append    func(ctx context.Context, frame *schema.Frame, after uint64) (uint64, error)

	mu sync.Mutex
	// progress is raised whenever a frame is sealed or stored.
	progress sync.Cond
	next     position.Builder
	// weight is what next has taken of unstored.
	weight int64
	// due means that next must be sent. busy means that a goroutine is seeing to that.
	due, busy bool
	stored    eventlog.Head
}

func (o *outlet) newWriter(partition uint16, head eventlog.Head, appendFrame func(context.Context, *schema.Frame, uint64) (uint64, error)) *writer {
	w := &writer{outlet: o, partition: partition, append: appendFrame, stored: head, next: position.NewBuilder(partition, head.Position)}
	w.progress.L = &w.mu
	return w
}

func (w *writer) Change(change *schema.Change, at schema.Position) {
	w.add(change, &at, 0)
}

// gather is Change for a caller that decides when a frame that is not full is sent.
func (w *writer) gather(change *schema.Change, at *schema.Position) { w.add(change, at, gatherBytes) }

func (w *writer) add(change *schema.Change, at *schema.Position, sendAt int) {
	// A row can be larger than the whole allowance.
	weight := int64(min(change.Size(), unstoredBytes/2))
	if w.unstored.Acquire(w.ctx, weight) != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.busy && w.next.Size() >= frameBytes {
		w.progress.Wait()
	}
	w.next.Add(change, *at)
	if w.weight += weight; w.next.Size() >= sendAt {
		w.send()
	}
}

// sendUpTo sends what has gathered, or with always even nothing, as covering all up to a position.
func (w *writer) sendUpTo(reached schema.Position, always bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next.Size() == 0 && !always {
		return
	}
	if w.next.Reach(reached); w.next.Moved() {
		w.send()
	}
}

func (w *writer) Advance(to schema.Position, urgent bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next.Advance(to)
	if urgent {
		w.send()
	}
}

// Branch stores an empty frame on the new history, from which readers learn of the failover.
func (w *writer) Branch(to schema.Position) {
	w.flush()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next = position.NewBuilder(w.partition, to)
	w.send()
}

func (w *writer) Purged() { w.purged() }

// sendAdvance sends what Advance has put off.
func (w *writer) sendAdvance() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.next.Moved() {
		w.send()
	}
}

// flush returns once everything so far is stored, or the outlet has failed.
func (w *writer) flush() {
	w.sendAdvance()
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.busy {
		w.progress.Wait()
	}
}

// head is the end of what is known to be stored.
func (w *writer) head() eventlog.Head {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.stored
}

// send needs w.mu.
func (w *writer) send() {
	w.due = true
	if !w.busy {
		w.busy = true
		w.sending.Go(w.sendFrames)
	}
}

func (w *writer) sendFrames() {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer w.progress.Broadcast()
	for w.due && w.ctx.Err() == nil {
		w.takeTurn()
		weight, after := w.weight, w.stored.Seq
		frame := w.next.Seal()
		w.due, w.weight = false, 0
		w.progress.Broadcast()
		w.mu.Unlock()

		if !w.traits.EveryChange {
			position.Deduplicate(&frame)
		}
		seq, err := w.append(w.ctx, &frame, after)
		w.unstored.Release(weight)
		w.endTurn()

		w.mu.Lock()
		if err != nil {
			w.fail(err)
			break
		}
		w.stored = eventlog.Head{Seq: seq, Position: frame.To}
	}
	w.busy = false
}

// takeTurn needs w.mu, and lets the next frame grow while it waits.
func (w *writer) takeTurn() {
	if w.turns != nil {
		w.mu.Unlock()
		defer w.mu.Lock()
		w.turns <- struct{}{}
	}
}

func (w *writer) endTurn() {
	if w.turns != nil {
		<-w.turns
	}
}
