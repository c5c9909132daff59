package lifecycle

import (
	"context"
	"reflect"

	"millrace/schema"
)

// keepLastRun sets aside the definition that a paused function ran with, when it is first changed.
func keepLastRun(before, record *schema.FunctionRecord) {
	if before.State == schema.Paused && record.Deployment.LastRun == nil && !reflect.DeepEqual(before.Function, record.Function) {
		record.Deployment.LastRun = &schema.LastRun{Function: before.Function, Owner: before.Owner, SecretsFrom: before.SecretsFrom}
	}
}

// Revert gives a paused function the definition that it last ran with. Unlike a
// rollback, it also brings back that definition's secrets and owner.
func (s *Service) Revert(ctx context.Context, name string) error {
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) error {
		if err := Permit(Save, name, record.State); err != nil || record.Deployment == nil || record.Deployment.LastRun == nil {
			return err
		}
		last := record.Deployment.LastRun
		record.Function, record.Owner, record.SecretsFrom = last.Function, last.Owner, last.SecretsFrom
		return nil
	})
}
