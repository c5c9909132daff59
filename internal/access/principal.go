// Package access says who a caller is, and what that caller may do.
package access

import (
	"cmp"
	"context"
	"strings"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// The roles that name no keyspace.
var (
	Admin         = schema.NewRole(schema.RoleAdmin)
	EventingAdmin = schema.NewRole(schema.RoleEventingAdmin)
	ReadOnly      = schema.NewRole(schema.RoleReadOnly)
)

// Principal is a caller who has signed in. The zero value is nobody, who may do nothing.
// A refusal by one of its methods is a *wire.Error.
type Principal struct {
	Name  string
	Roles schema.Roles
	// id and stamp are empty for the configured admin.
	id, stamp string
}

type principalKey struct{}

// With returns the context of a request that p makes.
func With(ctx context.Context, p Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, p)
}

// From returns who makes a request, or nobody.
func From(ctx context.Context) Principal {
	p, _ := ctx.Value(principalKey{}).(Principal)
	return p
}

// Ref is p as the owner of a function.
func (p Principal) Ref() schema.UserRef {
	if p.id == "" && p.Roles.Cover(Admin) {
		return schema.UserRef{}
	}
	return schema.UserRef{Name: p.Name, ID: cmp.Or(p.id, "none")}
}

// NameOf returns an owner's user name.
func NameOf(owner schema.UserRef) string { return cmp.Or(owner.Name, wire.User) }

// Need refuses unless p has every one of the roles.
func (p Principal) Need(roles ...schema.Role) error {
	if lacking := p.Roles.Lacking(roles...); lacking != nil {
		return wire.Errorf(wire.Forbidden, "user %s may not do this without %s", p.Name, lacking)
	}
	return nil
}

// ManagerOf returns the role that manages the function of a printed name.
func ManagerOf(function string) schema.Role {
	if parts := strings.Split(function, "/"); len(parts) == 3 {
		return schema.NewRole(schema.RoleManager, parts[0], parts[1])
	}
	return EventingAdmin
}

// MayManage goes by the printed name alone, so that a refusal does not tell whether the function exists.
func (p Principal) MayManage(function string) error { return p.Need(ManagerOf(function)) }

// MayView covers a function's definition, state and counts, but nothing that can hold a document.
func (p Principal) MayView(function string) error {
	if p.Roles.Cover(ReadOnly) {
		return nil
	}
	return p.MayManage(function)
}

// MayRun refuses a definition that p may not manage, or that reaches more than p is granted.
// It cannot judge queries: run the definition with p.Ref() as its record's Owner, and the worker does.
func (p Principal) MayRun(fn *schema.Function) error {
	if err := p.MayManage(fn.PrintedName()); err != nil {
		return err
	}
	return p.Need(fn.Needs()...)
}

// MayInspect covers what a function has kept of the documents that it met: its log, dead letters and timers.
func (p Principal) MayInspect(record *schema.FunctionRecord) error {
	return cmp.Or(p.MayRun(&record.Function), p.MayTakeOver(record))
}

// MayTakeOver refuses to let p become the owner of a function that has reached more than p is granted.
// Its owner may always change it, if only to do without a role that was lost.
func (p Principal) MayTakeOver(record *schema.FunctionRecord) error {
	if p.Ref() == record.Owner {
		return nil
	} else if record.Reached == nil {
		// An older release kept no account of it.
		return p.Need(EventingAdmin)
	}
	return p.Need(record.Reached...)
}

// MayUseSecrets refuses to let code of p's choosing use stored secrets that someone else gave.
func (p Principal) MayUseSecrets(record *schema.FunctionRecord) error {
	if p.Roles.Cover(EventingAdmin) || p.Ref() == record.SecretsFrom {
		return nil
	}
	return wire.Errorf(wire.Forbidden, "user %s gave the secrets of function %s: to change its code or bindings, give each secret in place of %s",
		NameOf(record.SecretsFrom), record.Function.PrintedName(), schema.SecretMask)
}
