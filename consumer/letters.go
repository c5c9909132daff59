package consumer

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"millrace/internal/deadletter"
)

// letterState is a worker's dealings with failures. The zero value is ready.
type letterState struct {
	open   sync.Once
	policy policy
	index  *deadletter.Index
	// warned means that the function's status may have the warning of a half-full store.
	warned atomic.Bool

	mu sync.Mutex
	// queue is not empty only while a goroutine is storing.
	queue   []detained
	storing bool
}

// detained is a task that is finished once its letter is stored, or if it has succeeded, removed.
type detained struct {
	window *window
	task   *task
}

func (w *worker) openLetters() *letterState {
	l := &w.letters
	l.open.Do(func() { l.policy, l.index = policyOf(w.function.Settings), deadletter.NewIndex(w.deadLetters) })
	return l
}

func (w *worker) policy() policy                 { return w.openLetters().policy }
func (w *worker) letterIndex() *deadletter.Index { return w.openLetters().index }

// storeLetter does not wait, so that letters gather while the last ones are being stored.
func (w *worker) storeLetter(in *window, t *task) {
	l := &w.letters
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queue = append(l.queue, detained{in, t}); !l.storing {
		l.storing = true
		go w.storeLetters()
	}
}

func (w *worker) storeLetters() {
	l := &w.letters
	var batch []detained
	gather := func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		batch, l.queue = append(batch, l.queue...), nil
		l.storing = len(batch) > 0
		return l.storing
	}
	for w.alive.Err() == nil && gather() {
		_ = w.keepTrying(w.alive, "keeping a failed event", func() (err error) {
			// While the store is full, those that free it must still get through.
			gather()
			batch, err = w.storeBatch(batch)
			return err
		})
	}
}

// storeBatch finishes the tasks that it can. It returns the others, and then always an error.
func (w *worker) storeBatch(batch []detained) (left []detained, err error) {
	index := w.letterIndex()
	var letters []*deadletter.Letter
	for _, d := range batch {
		if letter := d.task.setback.letter; letter != nil {
			letters = append(letters, letter)
		} else {
			index.Settle(d.task.change, d.task.origin)
		}
	}
	refused := index.Add(w.alive, letters)
	if err := w.sweepLetters(w.alive); err != nil {
		return batch, errors.Join(refused, err)
	}
	finished := map[*window][]*task{}
	for _, d := range batch {
		if letter := d.task.setback.letter; letter != nil && letter.Ref.Seq == 0 {
			left = append(left, d)
		} else {
			finished[d.window] = append(finished[d.window], d.task)
		}
	}
	for in, tasks := range finished {
		in.finish(tasks)
	}
	return left, refused
}

// sweepLetters removes the letters that are done with, and keeps the warning about the store's size true.
func (w *worker) sweepLetters(ctx context.Context) error {
	if err := w.letterIndex().Sweep(ctx); err != nil || !w.letters.warned.Load() && !w.deadLetters.HalfFull() {
		return err
	}
	warned, err := w.deadLetters.Review(ctx, w.catalog, w.Deployment)
	w.letters.warned.Store(warned || err != nil)
	return err
}
