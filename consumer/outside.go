package consumer

import (
	"errors"
	"time"

	"millrace/internal/store"
	"millrace/schema"
)

// Log implements script.Host. A line never speaks of a write that has not been made.
func (inv *invocation) Log(text []byte) {
	if inv.makePutOffWrite() == nil {
		inv.applog.Print(inv.alive, text)
	}
}

// callOut makes a call that may block, and whose time counts against the handler's timeout.
func (inv *invocation) callOut(call func() error) error {
	if err := inv.makePutOffWrite(); err != nil {
		return err
	}
	if !inv.leased() {
		return errLeaseLapsed
	}
	if inv.leaveCPU() {
		defer inv.takeCPU()
	}
	return call()
}

// slowCall is how much of a binding call counts against the handler's timeout.
// A store that takes longer is in trouble, which is no fault of the event.
const slowCall = 100 * time.Millisecond

// reachStore makes the event wait for as long as the store is unavailable.
func (inv *invocation) reachStore(target schema.Keyspace, operation func() error) (err error) {
	if inv.seat != nil {
		runtime, suspended := inv.seat.runtime, make(chan func(), 1)
		slow := time.AfterFunc(slowCall, func() { suspended <- runtime.SuspendTimeout() })
		defer func() {
			if !slow.Stop() {
				(<-suspended)()
			}
		}()
	}
	if inv.leaveCPU() {
		defer inv.takeCPU()
	}
	attempt := func() error {
		if !inv.leased() {
			err = errLeaseLapsed
		} else if err = operation(); errors.Is(err, store.ErrUnavailable) {
			return err
		}
		return nil
	}
	if attempt() != nil {
		inv.putOff.givenUp = true
		what := "reaching " + target.String()
		inv.trouble(what, err)
		_ = inv.keepTrying(inv.alive, what, attempt)
	}
	return err
}

// count adds one to a statistic, when the event is settled.
func (inv *invocation) count(counter schema.Counter) {
	if t := inv.task; t != nil {
		t.counted.add(counter)
	}
}
