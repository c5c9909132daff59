package api

import (
	"context"
	"fmt"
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
		function + "/adopt":   {"POST": inspector.may(s.adopt)},
		function + "/revert":  {"POST": manager.may(s.revert)},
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
		if noteInAudit(r, "new_password", given.Password != nil); given.Roles != nil {
			noteInAudit(r, "roles", given.Roles.String())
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
	paused, err := s.functions.PauseUngranted(context.WithoutCancel(r.Context()), r.PathValue("user"))
	if paused != nil {
		noteInAudit(r, "paused", paused)
	}
	if err != nil {
		return fmt.Errorf("the user was %s, but their functions could not be checked: %w", done, err)
	}
	return reply(w, wire.AccountChanged{Result: wire.Result{Info: "User: " + r.PathValue("user") + " " + done}, Paused: paused})
}

func (s *server) adopt(w http.ResponseWriter, r *http.Request) error {
	return acknowledge(w, s.functions.Adopt(conditional(w, r), nameOf(r)), "Function: %s adopted", nameOf(r))
}

func (s *server) revert(w http.ResponseWriter, r *http.Request) error {
	return acknowledge(w, s.functions.Revert(conditional(w, r), nameOf(r)), savedText, nameOf(r))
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
	_, err := s.authenticate(r, name, given.Current)
	if wire.HasCode(err, wire.Unauthenticated) {
		return wire.Errorf(wire.InvalidRequest, `"current" is not the password of user %s`, name)
	} else if err != nil {
		return err
	}
	return acknowledge(w, s.Users.Change(r.Context(), name, wire.AccountChange{Password: &given.Password}), "User: %s changed", name)
}
