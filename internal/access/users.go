package access

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"unicode"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

const (
	minPassword = 8
	maxPassword = 1024
	maxRoles    = 1000
)

// validName leaves out what basic authentication, SCRAM or a URL's path gives a meaning.
var validName = schema.Matcher(`^[A-Za-z0-9][A-Za-z0-9_.@-]{0,127}$`)

// List returns the stored users, by name.
func (u *Users) List(ctx context.Context) ([]wire.Account, error) {
	entries, err := u.catalog.Users().List(ctx, catalog.All)
	accounts := make([]wire.Account, len(entries))
	for i, entry := range entries {
		accounts[i] = wire.Account{Name: entry.Value.Name, Roles: entry.Value.Roles}
	}
	slices.SortFunc(accounts, func(a, b wire.Account) int { return strings.Compare(a.Name, b.Name) })
	return accounts, err
}

// Add creates a user.
func (u *Users) Add(ctx context.Context, name string, given wire.AccountChange) error {
	if given.Password == nil || given.Roles == nil {
		return wire.Errorf(wire.InvalidRequest, `a new user needs "password" and "roles"`)
	}
	return u.store(ctx, name, given, true)
}

// Change replaces a user's password, roles or both.
func (u *Users) Change(ctx context.Context, name string, given wire.AccountChange) error {
	if given.Password == nil && given.Roles == nil {
		return wire.Errorf(wire.InvalidRequest, `give "password", "roles" or both`)
	}
	return u.store(ctx, name, given, false)
}

func (u *Users) store(ctx context.Context, name string, given wire.AccountChange, create bool) (err error) {
	if err := checkName(name); err != nil {
		return err
	} else if len(given.Roles) > maxRoles {
		return wire.Errorf(wire.InvalidRequest, "a user may have %d roles, not %d", maxRoles, len(given.Roles))
	} else if slices.Contains(given.Roles, schema.Role{}) {
		return wire.Errorf(wire.InvalidRequest, "a role is null")
	}
	var hash schema.PasswordHash
	if given.Password != nil {
		if hash, err = u.hashNew(*given.Password); err != nil {
			return err
		}
	}
	_, err = u.catalog.Users().Modify(ctx, catalog.TextKey(name), func(user *schema.User, exists bool) error {
		switch {
		case exists && create:
			return wire.Errorf(wire.UserExists, "user %s exists already", name)
		case create:
			user.UserRef = schema.UserRef{Name: name, ID: schema.NewID()}
		case !exists:
			return noSuchUser(name)
		}
		if given.Password != nil {
			user.Password = hash
		}
		if given.Roles != nil {
			user.Roles = given.Roles
		}
		return nil
	})
	return err
}

func (u *Users) hashNew(password string) (schema.PasswordHash, error) {
	if len(password) < minPassword || len(password) > maxPassword || strings.ContainsFunc(password, unicode.IsControl) {
		return schema.PasswordHash{}, wire.Errorf(wire.InvalidRequest, "a password must have %d to %d bytes, and no control characters", minPassword, maxPassword)
	}
	return hashPassword(password, rand.Text(), u.Iterations)
}

// Remove deletes a user.
func (u *Users) Remove(ctx context.Context, name string) error {
	if err := checkName(name); err != nil {
		return err
	}
	if _, err := u.catalog.Users().Get(ctx, catalog.TextKey(name)); errors.Is(err, catalog.ErrNotFound) {
		return noSuchUser(name)
	} else if err != nil {
		return err
	}
	u.proven.Delete(name)
	return u.catalog.Users().Delete(ctx, catalog.TextKey(name), 0)
}

func checkName(name string) error {
	if name == wire.User {
		return wire.Errorf(wire.InvalidRequest, "the user %s comes from the server's config, where api.password sets its password", wire.User)
	} else if !validName(name) {
		return wire.Errorf(wire.InvalidRequest, "%.200q is not a user's name: use up to 128 letters, digits and _ . @ -, beginning with a letter or digit", name)
	}
	return nil
}

func noSuchUser(name string) error {
	return wire.Errorf(wire.UserNotFound, "there is no user %s", name)
}
