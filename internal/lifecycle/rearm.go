package lifecycle

import (
	"context"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/script"
	"millrace/schema"
)

// DeployRearming is Deploy from now, after a pass over the existing documents in which only future timers take effect.
func (s *Service) DeployRearming(ctx context.Context, name string, settings schema.Settings, startPaused bool) error {
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) (err error) {
		if record.Function, err = s.merged(ctx, record, settings); err != nil {
			return err
		}
		if err := begin(record, Deploy, startPaused); err != nil {
			return err
		}
		d := record.Deployment
		if !d.FromNow && settings[schema.StreamBoundary] != nil {
			return wire.Errorf(wire.InvalidRequest, "rearming timers starts from now: from everything runs each document for real, which makes its timers anyway")
		} else if !script.UsesTimers(s.keyspaces, &record.Function) {
			return wire.Errorf(wire.InvalidRequest, "function %s has no timers to rearm: deploy it from now", name)
		}
		d.FromNow, d.TakesOver, d.RearmSince = true, startPaused, time.Now().UTC()
		return nil
	})
}
