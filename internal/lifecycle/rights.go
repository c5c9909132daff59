package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/internal/script"
	"millrace/schema"
)

// ForCallers has the Service allow only what the principal in each context may do. Without it, it acts as admin.
func (s *Service) ForCallers() *Service {
	s.forCallers = true
	return s
}

func (s *Service) caller(ctx context.Context) access.Principal {
	if s.forCallers {
		return access.From(ctx)
	}
	return access.Principal{Roles: schema.Roles{access.Admin}}
}

// revised is prepare for a definition that the caller gives. Whoever chooses a function's code or
// bindings becomes its owner, so that it runs with no more than their rights. An administrator's
// change leaves the owner as it is, since the code may still be that user's.
func (s *Service) revised(ctx context.Context, record *schema.FunctionRecord, given schema.Function) (schema.Function, error) {
	stored, caller := &record.Function, s.caller(ctx)
	next, err := s.prepare(ctx, given, stored)
	if err != nil || sameProgram(stored, &next) {
		return next, err
	}
	if stored.Name != "" {
		if err := caller.MayTakeOver(record); err != nil {
			return next, err
		}
	}
	if given, err = given.Normalized(); err != nil {
		return next, err
	}
	kept, fresh := next.Config.SecretsSince(given.Config)
	if kept {
		if err := caller.MayUseSecrets(record); err != nil {
			return next, err
		}
	}
	if fresh {
		record.SecretsFrom = caller.Ref()
	}
	if stored.Name == "" || !caller.Roles.Cover(access.EventingAdmin) {
		record.Owner = caller.Ref()
	}
	return next, nil
}

// sameProgram compares all that a definition's author can make run. Two of the settings are code.
func sameProgram(a, b *schema.Function) bool {
	same := func(setting string) bool { return slices.Equal(a.Settings.Lines(setting), b.Settings.Lines(setting)) }
	return a.Code == b.Code && same("handler_headers") && same("handler_footers") && reflect.DeepEqual(a.Config, b.Config)
}

// Adopt makes the caller the owner of a function that is not running.
func (s *Service) Adopt(ctx context.Context, name string) error {
	caller := s.caller(ctx)
	return s.modify(ctx, name, false, func(record *schema.FunctionRecord) error {
		if err := cmp.Or(caller.MayInspect(record), Permit(Save, name, record.State)); err != nil {
			return err
		}
		record.Owner = caller.Ref()
		return nil
	})
}

// authorize judges what a request has made of a record. Stopping a function needs no data role.
func (s *Service) authorize(ctx context.Context, before, record *schema.FunctionRecord) error {
	starts := record.State == schema.Deploying && before.State != schema.Deploying
	changed := before.Owner != record.Owner || !reflect.DeepEqual(before.Function, record.Function)
	if !starts && !changed {
		return nil
	} else if err := s.caller(ctx).MayRun(&record.Function); err != nil || record.Deployment == nil {
		return err
	} else if !starts {
		// A dry run can try a paused function's new definition.
		roles, err := s.catalog.RolesOf(ctx, record.Owner)
		noteReached(record, s.reach(&record.Function, roles))
		return err
	}
	grants, err := s.grantsFor(ctx, record.Owner, &record.Function)
	if record.Deployment.Grants = nil; record.Owner != (schema.UserRef{}) {
		record.Deployment.Grants = grants
	}
	noteReached(record, grants)
	return err
}

// openAccount starts Reached, which a function that an older release stored does not have.
// That opens its past to the scope's managers, so only an administrator's own request does it.
func (s *Service) openAccount(ctx context.Context, record *schema.FunctionRecord, name string) {
	if record.Function.Name == "" {
		record.Reached = schema.Roles{access.ManagerOf(name)}
	} else if record.Reached == nil && access.From(ctx).Roles.Cover(access.EventingAdmin) {
		record.Reached = s.reach(&record.Function, schema.Roles{access.Admin})
	}
}

func noteReached(record *schema.FunctionRecord, roles schema.Roles) {
	if record.Reached != nil {
		record.Reached = record.Reached.With(roles...)
	}
}

// grantsFor returns the roles of the owner's that a run of fn rests on, or refuses if one is missing.
func (s *Service) grantsFor(ctx context.Context, owner schema.UserRef, fn *schema.Function) (schema.Roles, error) {
	roles, err := s.catalog.RolesOf(ctx, owner)
	if err != nil {
		return nil, err
	}
	grants := s.reach(fn, roles)
	if lacking := roles.Lacking(grants...); lacking != nil {
		return nil, wire.Errorf(wire.Forbidden, "function %s runs with the rights of its owner %s, who does not have %s: grant that, or adopt the function",
			fn.PrintedName(), owner.Name, lacking)
	}
	return grants, nil
}

// reach is all that fn could use under an owner with these roles. Nothing here reads a statement:
// code that names a query built-in can use each of the owner's query roles, and other code none.
func (s *Service) reach(fn *schema.Function, roles schema.Roles) schema.Roles {
	reach := schema.Roles{access.ManagerOf(fn.PrintedName())}.With(fn.Needs()...)
	if reach.Cover(access.EventingAdmin) || !s.queries(fn) {
		return reach
	} else if roles.Cover(access.EventingAdmin) {
		return schema.Roles{access.EventingAdmin}
	}
	queriers := slices.DeleteFunc(slices.Clone(roles), func(role schema.Role) bool { return role.Kind != schema.RoleQuerier })
	if len(queriers) == 0 {
		queriers = schema.Roles{schema.NewRole(schema.RoleQuerier, fn.Config.SourceBucket)}
	}
	return reach.With(queriers...)
}

func (s *Service) queries(fn *schema.Function) bool {
	traits, err := script.TraitsOf(s.keyspaces, fn)
	return err != nil || len(traits.Services) > 0
}

// PauseUngranted pauses those of a user's functions that need a role which the user has lost, and names them.
func (s *Service) PauseUngranted(ctx context.Context, user string) (names []string, err error) {
	records, err := s.List(ctx)
	for _, record := range records {
		if record.Owner.Name != user {
			continue
		}
		name := record.Function.PrintedName()
		paused, failure := s.catalog.PauseIfUngranted(ctx, catalog.TextKey(name))
		if err = errors.Join(err, failure); paused {
			names = append(names, name)
		}
	}
	return names, err
}
