package consumer

import (
	"time"

	"millrace/internal/timers"
	"millrace/schema"
)

// rearmAfter keeps a callback that re-arms itself for the past from spinning.
// Couchbase fires late, and functions written for it rely on that.
const rearmAfter = time.Second

// metadata is the keyspace of a function's timers, as a binding that its code cannot name.
type metadata struct {
	binding
	records timers.Records
}

// reachMetadata connects on first use, so that a function without timers never does.
func (inv *invocation) reachMetadata() (*metadata, error) {
	if m := inv.metadata.Load(); m != nil {
		return m, nil
	}
	m := &metadata{binding: binding{bindingState: &bindingState{}, keyspace: inv.function.Config.Metadata()}}
	err := inv.reachStore(m.keyspace, func() (err error) {
		m.records, err = timers.Open(inv.alive, inv.store, m.keyspace, inv.Deployment)
		return asUnavailable(err)
	})
	if m.documents = m.records.Documents; err == nil {
		inv.metadata.Store(m)
	}
	return m, err
}

// rearming returns the firing whose own timer this is, or nil.
func (inv *invocation) rearming(callback, reference string) *firing {
	if t := inv.task; t != nil && t.firing != nil && t.firing.timer.Callback == callback && t.firing.timer.Reference == reference {
		return t.firing
	}
	return nil
}

// CreateTimer implements script.Host. A callback's own timer is replaced only once the
// callback has ended: until then, the old record is what runs it again after a crash.
func (inv *invocation) CreateTimer(timer *schema.Timer) error {
	if err := inv.makePutOffWrite(); err != nil {
		return err
	}
	// A date in the past becomes the present, so that the timer is not counted as late and jumps no queue.
	if now := inv.program.Now(); timer.Due <= now.UnixMilli() {
		if t := inv.task; t != nil && t.change.Op == schema.Firing && t.change.Callback() == timer.Callback {
			now = now.Add(rearmAfter)
		}
		timer.Due = now.UnixMilli()
	}
	if err := inv.storeTimer(timer); err != nil {
		return inv.asKVError(err)
	}
	inv.count(schema.TimersCreated)
	return nil
}

func (inv *invocation) storeTimer(timer *schema.Timer) error {
	m, err := inv.reachMetadata()
	if err != nil {
		return err
	}
	write, err := m.records.Creation(timer)
	if err != nil {
		return err
	}
	if own := inv.rearming(timer.Callback, timer.Reference); own != nil {
		own.next = timer
	} else if !inv.putOffUpsert(&m.binding, string(write.Key), &write) {
		_, err = inv.write(&m.binding, &write)
	}
	return err
}

// CancelTimer implements script.Host.
func (inv *invocation) CancelTimer(callback, reference string) (cancelled bool, err error) {
	if err := inv.makePutOffWrite(); err != nil {
		return false, err
	}
	id := schema.NewTimerID(callback, reference)
	if own := inv.rearming(callback, reference); own != nil && own.next != nil {
		own.next, cancelled = nil, true
	}
	m, err := inv.reachMetadata()
	if err == nil {
		err = inv.reachStore(m.keyspace, func() error {
			stored, err := m.records.Cancel(inv.alive, id)
			cancelled = cancelled || stored
			return err
		})
	}
	if cancelled {
		inv.count(schema.TimersCancelled)
	}
	return cancelled, inv.asKVError(err)
}
