package api

import (
	"context"
	"net/http"

	"millrace/internal/access"
	"millrace/internal/api/wire"
)

func (s *server) userRoutes() routes {
	return routes{
		"/api/v1/users": {"GET": admin.may(s.listUsers)},
		"/api/v1/users/{user}": {
			"POST":   admin.may(s.storingUser((*access.Users).Add, "added")),
			"PATCH":  admin.may(s.storingUser((*access.Users).Change, "changed")),
			"DELETE": admin.may(s.removeUser),
		},
		"/api/v1/me":          {"GET": anyUser.may(showCaller)},
		"/api/v1/me/password": {"POST": anyUser.may(s.changeOwnPassword).taking(maxSmallBytes)},
	}
}

func (s *server) listUsers(w http.ResponseWriter, r *http.Request) error {
	accounts, err := s.Users.List(r.Context())
	if err != nil {
		return err
	}
	return reply(w, accounts)
}

func (s *server) storingUser(store func(*access.Users, context.Context, string, wire.AccountChange) error, done string) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var given wire.AccountChange
		if err := readJSON(w, r, &given); err != nil {
			return err
		}
		if err := store(s.Users, r.Context(), r.PathValue("user"), given); err != nil {
			return err
		}
		return s.userChanged(w, r, done)
	}
}

func (s *server) removeUser(w http.ResponseWriter, r *http.Request) error {
	if err := s.Users.Remove(r.Context(), r.PathValue("user")); err != nil {
		return err
	}
	return s.userChanged(w, r, "removed")
}

func (s *server) userChanged(w http.ResponseWriter, r *http.Request, done string) error {
	return acknowledge(w, nil, "User: %s %s", r.PathValue("user"), done)
}

func showCaller(w http.ResponseWriter, r *http.Request) error {
	p := access.From(r.Context())
	return reply(w, wire.Account{Name: p.Name, Roles: p.Roles})
}

// changeOwnPassword wants the present one, which a session alone does not prove.
func (s *server) changeOwnPassword(w http.ResponseWriter, r *http.Request) error {
	var given wire.PasswordChange
	if err := readJSON(w, r, &given); err != nil {
		return err
	}
	name := access.From(r.Context()).Name
	_, err := s.Users.Authenticate(r.Context(), name, given.Current)
	if wire.HasCode(err, wire.Unauthenticated) {
		return wire.Errorf(wire.InvalidRequest, `"current" is not the password of user %s`, name)
	} else if err != nil {
		return err
	}
	return acknowledge(w, s.Users.Change(r.Context(), name, wire.AccountChange{Password: &given.Password}), "User: %s changed", name)
}
