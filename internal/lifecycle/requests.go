package lifecycle

import (
	"context"
	"maps"
	"reflect"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

// Save creates or replaces a function, then follows its lifecycle flags.
func (s *Service) Save(ctx context.Context, fn schema.Function) error {
	return s.modify(ctx, fn.PrintedName(), true, func(record *schema.FunctionRecord) error {
		if err := s.replace(ctx, record, Save, fn); err != nil {
			return err
		}
		op, err := askedFor(fn.Settings, record.State)
		switch op {
		case "":
			return err
		case Pause:
			// This is the definition of a function that was paused elsewhere.
			return begin(record, Deploy, true)
		}
		return begin(record, op, false)
	})
}

// Import creates a function or replaces an undeployed one. It never deploys.
func (s *Service) Import(ctx context.Context, fn schema.Function) error {
	return s.modify(ctx, fn.PrintedName(), true, func(record *schema.FunctionRecord) error {
		return s.replace(ctx, record, Import, fn)
	})
}

// Edit changes part of an undeployed or paused function.
func (s *Service) Edit(ctx context.Context, name string, edit func(*schema.Function)) error {
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) error {
		// With its secrets masked, the definition says which of them the caller did not give.
		fn := record.Versioned()
		edit(&fn)
		return s.replace(ctx, record, Save, fn)
	})
}

// Configure merges settings into a function's, then follows the lifecycle flags among them.
func (s *Service) Configure(ctx context.Context, name string, settings schema.Settings) error {
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) error {
		op, err := askedFor(settings, record.State)
		if err != nil {
			return err
		}
		if op != Undeploy {
			if err := Permit(Configure, name, record.State); err != nil {
				return err
			}
		}
		next, err := s.merged(ctx, record, settings)
		if err != nil {
			return err
		}
		if unsafe := record.Function.Settings.NeedingPause(next.Settings); len(unsafe) > 0 && record.State == schema.Deployed && op == "" {
			return wire.Errorf(wire.InvalidConfig, "cannot change %s while function %s is deployed: pause it first", strings.Join(unsafe, ", "), name)
		}
		if record.Function = next; op == "" {
			return nil
		}
		return begin(record, op, false)
	})
}

// Deploy merges settings into an undeployed function's and starts to deploy it.
// With startPaused it only marks its position, for a later resume.
func (s *Service) Deploy(ctx context.Context, name string, settings schema.Settings, startPaused bool) error {
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) (err error) {
		if record.Function, err = s.merged(ctx, record, settings); err != nil {
			return err
		}
		return begin(record, Deploy, startPaused)
	})
}

// Begin starts an Undeploy, a Pause or a Resume.
func (s *Service) Begin(ctx context.Context, name string, op Operation) error {
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) error { return begin(record, op, false) })
}

// Revise stores fn if that needs no change of state, and otherwise says which it
// needs. NeedsPause is only given once fn has passed every check of a resume, so
// that a running function is never stopped for a definition that is refused.
// With restart, such a definition is stored, and the controller pauses and resumes.
// The lifecycle flags are ignored.
func (s *Service) Revise(ctx context.Context, fn schema.Function, restart bool) (outcome wire.Outcome, err error) {
	err = s.modify(ctx, fn.PrintedName(), true, func(record *schema.FunctionRecord) error {
		ran := lastRun(record)
		next, err := s.revised(ctx, record, fn)
		if err != nil {
			return err
		}
		known := record.Predecessor
		record.NotePredecessor(&fn)
		switch outcome = judgeRevision(record, &next); outcome {
		case wire.Unchanged:
			if !reflect.DeepEqual(known, record.Predecessor) {
				return nil
			}
		case wire.Created, wire.Saved:
			record.Function = next
			return Permit(Configure, fn.PrintedName(), record.State)
		case wire.NeedsPause:
			if err := s.caller(ctx).MayRun(&next); err != nil {
				return err
			}
			if _, err := s.grantsFor(ctx, record.Owner, &next); err != nil {
				return err
			}
			if err := s.checkSize(ctx, &next, record); err != nil {
				return err
			}
			if err := s.readyKeyspaces(ctx, &next); err != nil {
				return err
			}
			if err := s.checkAgainstRunning(ctx, &next); err != nil {
				return err
			}
			if restart {
				outcome = wire.Restarting
				return beginRestart(record, next, ran)
			}
		}
		return catalog.Unchanged
	})
	return outcome, err
}

func (s *Service) replace(ctx context.Context, record *schema.FunctionRecord, op Operation, fn schema.Function) error {
	if err := Permit(op, fn.PrintedName(), record.State); err != nil {
		return err
	}
	next, err := s.revised(ctx, record, fn)
	if err != nil {
		return err
	}
	if movesKeyspaces(record, &next) {
		return wire.Errorf(wire.InvalidConfig, "cannot change the source or metadata keyspace of function %s while it is paused: undeploy it first", fn.PrintedName())
	}
	record.Function = next
	record.NotePredecessor(&fn)
	return nil
}

func (s *Service) merged(ctx context.Context, record *schema.FunctionRecord, settings schema.Settings) (schema.Function, error) {
	fn := record.Versioned()
	maps.Copy(fn.Settings, settings)
	return s.revised(ctx, record, fn)
}
