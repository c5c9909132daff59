package consumer

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// lineTime is about how long an event waits for the CPU behind timers, unless one callback takes longer.
const lineTime = 10 * time.Millisecond

// timerLine bounds the work of the timers that wait for the CPU. A lane has one place in that
// queue, so hundreds of slow callbacks would leave events next to nothing.
type timerLine struct {
	room *semaphore.Weighted
	// cost is how long the slower of the recent callbacks took, up to lineTime.
	cost atomic.Int64
}

func newTimerLine() *timerLine {
	l := &timerLine{room: semaphore.NewWeighted(int64(computing()) * int64(lineTime))}
	l.note(lineTime)
	return l
}

func (l *timerLine) note(took time.Duration) {
	l.cost.Store(max(int64(min(took, lineTime)), l.cost.Load()/16*15))
}

// enter gives the executor a turn and the CPU, or neither if wanted ends first.
func (l *timerLine) enter(wanted context.Context, e *executor) bool {
	cost := l.cost.Load()
	if l.room.Acquire(wanted, cost) != nil {
		return false
	}
	defer l.room.Release(cost)
	e.pool.takeTurn()
	if e.takeCPU(); wanted.Err() != nil {
		e.leaveCPU()
		e.pool.endTurn()
		return false
	}
	return true
}
