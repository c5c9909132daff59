package lifecycle

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// prepare checks and compiles fn, and returns it as it would be stored in place of stored.
func (s *Service) prepare(ctx context.Context, fn schema.Function, stored *schema.Function) (schema.Function, error) {
	fn, err := fn.Normalized()
	switch {
	case errors.Is(err, schema.ErrSourceIsMetadata):
		return fn, wire.NewError(wire.SourceIsMetadata, err.Error())
	case errors.Is(err, schema.ErrBindingAccess):
		return fn, wire.NewError(wire.BindingAccess, err.Error())
	case err != nil:
		return fn, wire.NewError(wire.InvalidConfig, err.Error())
	}
	delete(fn.Settings, schema.DeploymentStatus)
	delete(fn.Settings, schema.ProcessingStatus)
	if err := fn.Config.KeepSecrets(stored.Config); err != nil {
		return fn, wire.NewError(wire.InvalidConfig, err.Error())
	}

	encoded, err := json.Marshal(fn)
	if err != nil {
		return fn, err
	}
	if len(encoded) > schema.MaxDefinitionBytes {
		return fn, wire.Errorf(wire.DefinitionTooLarge, "the definition has %d bytes as JSON; the limit is %d", len(encoded), schema.MaxDefinitionBytes)
	}
	return fn, s.compile(ctx, &fn)
}

// movesKeyspaces reports whether next leaves the keyspaces that a deployment's position and timers belong to.
func movesKeyspaces(record *schema.FunctionRecord, next *schema.Function) bool {
	stored := &record.Function.Config
	return record.Deployment != nil && (stored.Source() != next.Config.Source() || stored.Metadata() != next.Config.Metadata())
}

// judgeRevision says whether next, which has been prepared, can take the record's place now.
func judgeRevision(record *schema.FunctionRecord, next *schema.Function) wire.Outcome {
	stored := &record.Function
	// Only a fresh deploy reads the boundary, so running workers need not hear of it.
	unsafe := slices.DeleteFunc(stored.Settings.NeedingPause(next.Settings), func(name string) bool { return name == schema.StreamBoundary })
	switch {
	case stored.Name == "":
		return wire.Created
	case reflect.DeepEqual(stored, next):
		return wire.Unchanged
	case movesKeyspaces(record, next):
		return wire.NeedsUndeploy
	case record.State == schema.Deployed && (len(unsafe) > 0 || stored.Code != next.Code || !reflect.DeepEqual(stored.Config, next.Config)):
		return wire.NeedsPause
	}
	return wire.Saved
}
