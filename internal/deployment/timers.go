package deployment

import (
	"context"
	"sync"

	"millrace/internal/timers"
	"millrace/schema"
)

// listingBytes bounds a listing whose contexts are large. The largest context fits.
const listingBytes = 32 << 20

func hasTimers(record *schema.FunctionRecord) bool {
	return record.Deployment != nil && record.Deployment.Timers
}

// SoonestTimers returns the first of the selected timers, and how many are selected. It needs no worker or scheduler.
func (m *Manager) SoonestTimers(ctx context.Context, record *schema.FunctionRecord, selector timers.Selector, limit int) (first []*schema.Timer, total int, err error) {
	if !hasTimers(record) {
		return nil, 0, nil
	}
	soonest := timers.Soonest{MaxCount: limit, MaxBytes: listingBytes}
	err = timers.Each(ctx, m.Store, record.Function.Config.Metadata(), record.Deployment.ID, func(timer *schema.Timer) error {
		if selector.Matches(timer) {
			soonest.Add(timer)
		}
		return nil
	})
	return soonest.Sorted(), soonest.Total, err
}

// CancelTimers needs no worker or scheduler. The counts hold after an error too.
func (m *Manager) CancelTimers(ctx context.Context, record *schema.FunctionRecord, selector timers.Selector) (timers.Cancellations, error) {
	if !hasTimers(record) {
		return timers.Cancellations{}, nil
	}
	return timers.CancelSelected(ctx, m.Store, record.Function.Config.Metadata(), record.Deployment.ID, selector)
}

// PendingTimers waits for a scheduler's count, which is nil if none answers or it is still reading the records.
type PendingTimers func() *int

// CountTimers asks in the background, so that many functions share one wait for a silent scheduler.
// It returns nil for a function that cannot have timers.
func (m *Manager) CountTimers(ctx context.Context, record *schema.FunctionRecord) PendingTimers {
	if !hasTimers(record) {
		return nil
	}
	count := sync.OnceValue(func() *int {
		reply, err := timers.Ask(ctx, m.JetStream.Conn(), record.Function.Config.Metadata(), record.Deployment.ID, schema.TimerRequest{})
		if err != nil || reply.Loading {
			return nil
		}
		return &reply.Pending
	})
	go count()
	return count
}
