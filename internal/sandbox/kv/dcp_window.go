package kv

import "sync/atomic"

// window is DCP's flow control. A packet of any size may go while it is not yet full.
type window struct {
	size    atomic.Int64 // 0 is unlimited
	unacked atomic.Int64
	// opened signals that full may have become false.
	opened chan struct{}
}

func (w *window) full() bool {
	size := w.size.Load()
	return size > 0 && w.unacked.Load() >= size
}

func (w *window) use(bytes int) { w.unacked.Add(int64(bytes)) }

func (w *window) resize(size int64) {
	w.size.Store(size)
	w.release(0)
}

// release and resize are called by one goroutine. Acknowledging more than was sent earns no credit.
func (w *window) release(bytes int64) {
	w.unacked.Add(-min(bytes, w.unacked.Load()))
	select {
	case w.opened <- struct{}{}:
	default:
	}
}
