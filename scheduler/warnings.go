package scheduler

import (
	"context"
	"fmt"

	"millrace/internal/tasks"
)

func (f *follower) warnOfExpiries(ctx context.Context) error {
	text := "timers have expired unfired in " + f.keyspace.String() + ": the metadata keyspace must have no maximum TTL"
	for warned := map[string]bool{}; ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case deployment := <-f.expired:
			if !warned[deployment] {
				warned[deployment] = true
				f.warn(ctx, deployment, text)
			}
		}
	}
}

// warnOfLoss tells each deployment that had timers in a keyspace which has been dropped or emptied.
func (f *follower) warnOfLoss(ctx context.Context) {
	lost := map[string]int{}
	f.mu.Lock()
	for deployment, q := range f.queues {
		if q != nil && q.pending() > 0 {
			lost[deployment] = q.pending()
		}
	}
	f.mu.Unlock()
	for deployment, count := range lost {
		f.warn(ctx, deployment, fmt.Sprintf("pending timers were lost when %s was dropped or emptied: %d", f.keyspace, count))
	}
}

func (f *follower) warn(ctx context.Context, deployment, text string) {
	_ = tasks.Retry(ctx, tasks.Warn(f.Logger, "recording a warning"), func() error {
		return f.Catalog.Warn(ctx, deployment, "timers", text)
	})
}
