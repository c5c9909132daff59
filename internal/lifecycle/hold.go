package lifecycle

import (
	"context"
	"errors"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/store"
	"millrace/schema"
)

// Release resumes a held function at a new boundary. It keeps the deployment's id,
// and with it the timers, the dead letters and the marks on the function's own writes.
func (s *Service) Release(ctx context.Context, name string, fromNow bool) error {
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) error {
		if record.Held() == "" {
			return wire.Errorf(wire.NotHeld, "function %s is not held, so it keeps its position: "+
				"resume it without a boundary, or undeploy it to start afresh", name)
		}
		if err := begin(record, Resume, false); err != nil {
			return err
		}
		d := record.Deployment
		d.Releases++
		d.Hold, d.Log, d.Replay, d.FromNow = nil, nil, nil, fromNow
		d.TakesOver, d.RearmSince = false, time.Time{}
		return nil
	})
}

// liftHold refuses a resume with no boundary, unless the function's own source is back.
func (s *Service) liftHold(ctx context.Context, record *schema.FunctionRecord) error {
	d := record.Deployment
	if d.Hold == nil {
		return nil
	}
	if d.Hold.Replaced {
		if _, err := store.SourceOf(ctx, s.keyspaces, *d.Log); !errors.Is(err, store.ErrReplaced) {
			d.Hold = nil
			return err
		}
	}
	return wire.Errorf(wire.Held, "cannot resume function %s where it stopped: %s", record.Function.PrintedName(), record.Held())
}
