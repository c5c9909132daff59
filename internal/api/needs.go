package api

import (
	"cmp"
	"net/http"
	"slices"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/schema"
)

// A need refuses a caller who may not use a route. Each route also has a row in testdata/access.
type need func(s *server, r *http.Request, p access.Principal) error

// An endpoint is one method of one route. Make it with open, or with a need's may.
type endpoint struct {
	// need is nil if nobody has to sign in.
	need   need
	handle handler
	// maxBody is in bytes, or streamed.
	maxBody int64
	// audited is set for a GET that changes something, or gives secrets away.
	audited bool
	// relays is set for a POST that itself changes nothing. It has no audit line, and works on a full disk.
	relays bool
}

func open(handle handler) endpoint { return endpoint{handle: handle, maxBody: maxSmallBytes} }

func (n need) may(handle handler) endpoint {
	return endpoint{need: n, handle: handle, maxBody: maxTextBytes}
}

func (e endpoint) taking(maxBody int64) endpoint {
	e.maxBody = maxBody
	return e
}

func (e endpoint) withAudit() endpoint {
	e.audited = true
	return e
}

func (e endpoint) relaying() endpoint {
	e.relays = true
	return e
}

var (
	// anyUser leaves it to the handler to show only what the caller may see.
	anyUser need = func(*server, *http.Request, access.Principal) error { return nil }
	// viewerOfAll may see every function's definition and state.
	viewerOfAll   = having(access.ReadOnly)
	eventingAdmin = having(access.EventingAdmin)
	admin         = having(access.Admin)
	// anyManager is for a route whose body names the functions. The handler judges each.
	anyManager need = func(_ *server, _ *http.Request, p access.Principal) error {
		if p.Roles.Cover(access.EventingAdmin) || slices.ContainsFunc(p.Roles, func(role schema.Role) bool { return role.Kind == schema.RoleManager }) {
			return nil
		}
		return wire.Errorf(wire.Forbidden, "user %s may not do this without %s", p.Name, schema.RoleManager)
	}

	// These are about the function that the URL names.
	viewer  need = func(_ *server, r *http.Request, p access.Principal) error { return p.MayView(nameOf(r)) }
	manager need = func(_ *server, r *http.Request, p access.Principal) error { return p.MayManage(nameOf(r)) }
	// steadyManager is for a stream whose body decides which roles it rests on. It ends when the caller loses any.
	steadyManager need = func(s *server, r *http.Request, p access.Principal) error {
		return cmp.Or(manager(s, r, p), p.Need(access.From(r.Context()).Roles...))
	}
	// inspector may see the documents that the function has met, and have it run them again.
	inspector need = func(s *server, r *http.Request, p access.Principal) error {
		if err := p.MayManage(nameOf(r)); err != nil || p.Roles.Cover(access.EventingAdmin) {
			return err
		}
		record, err := s.record(r)
		if err != nil {
			return err
		}
		return p.MayInspect(record)
	}

	// These are about the keyspace that the URL names.
	reader = havingOnKeyspace(schema.RoleReader)
	writer = havingOnKeyspace(schema.RoleWriter)
)

func having(role schema.Role) need {
	return func(_ *server, _ *http.Request, p access.Principal) error { return p.Need(role) }
}

func havingOnKeyspace(kind string) need {
	return func(_ *server, r *http.Request, p access.Principal) error {
		keyspace, err := keyspaceOf(r)
		if err != nil {
			return err
		}
		return p.Need(schema.Role{Kind: kind, On: keyspace})
	}
}
