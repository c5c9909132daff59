package lifecycle

import (
	"context"
	"reflect"

	"millrace/schema"
)

// keepLastRun sets aside the definition that a paused function ran with, and its owner, when either is first changed.
func keepLastRun(before, record *schema.FunctionRecord) {
	changed := before.Owner != record.Owner || !reflect.DeepEqual(before.Function, record.Function)
	if before.State == schema.Paused && record.Deployment.LastRun == nil && changed {
		record.Deployment.LastRun = lastRun(before)
	}
}

func lastRun(record *schema.FunctionRecord) *schema.LastRun {
	return &schema.LastRun{Function: record.Function, Owner: record.Owner, SecretsFrom: record.SecretsFrom}
}

// Revert gives a paused function the definition that it last ran with. Unlike a
// rollback, it also brings back that definition's secrets and owner.
func (s *Service) Revert(ctx context.Context, name string) error {
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) error {
		revert(record)
		return Permit(Save, name, record.State)
	})
}

func revert(record *schema.FunctionRecord) {
	if d := record.Deployment; d != nil && d.LastRun != nil {
		record.Function, record.Owner, record.SecretsFrom = d.LastRun.Function, d.LastRun.Owner, d.LastRun.SecretsFrom
	}
}
