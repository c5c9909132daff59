package client

import (
	"context"
	"net/http"
	"net/url"

	"millrace/internal/api/wire"
)

// Users lists the stored users.
func (c *Client) Users(ctx context.Context) (accounts []wire.Account, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/users", nil, nil, &accounts)
	return accounts, err
}

// Me returns the caller.
func (c *Client) Me(ctx context.Context) (account wire.Account, err error) {
	err = c.call(ctx, http.MethodGet, "/api/v1/me", nil, nil, &account)
	return account, err
}

// AddUser creates a user.
func (c *Client) AddUser(ctx context.Context, name string, given wire.AccountChange) (wire.AccountChanged, error) {
	return c.aboutUser(ctx, http.MethodPost, name, given)
}

// ChangeUser replaces a user's password, roles or both. The caller's own password needs no role.
func (c *Client) ChangeUser(ctx context.Context, name string, given wire.AccountChange) (changed wire.AccountChanged, err error) {
	if name == c.user && given.Roles == nil && given.Password != nil {
		err = c.call(ctx, http.MethodPost, "/api/v1/me/password", nil, wire.PasswordChange{Current: c.password, Password: *given.Password}, &changed)
		return changed, err
	}
	return c.aboutUser(ctx, http.MethodPatch, name, given)
}

// RemoveUser deletes a user.
func (c *Client) RemoveUser(ctx context.Context, name string) (wire.AccountChanged, error) {
	return c.aboutUser(ctx, http.MethodDelete, name, nil)
}

func (c *Client) aboutUser(ctx context.Context, method, name string, body any) (changed wire.AccountChanged, err error) {
	err = c.call(ctx, method, "/api/v1/users/"+url.PathEscape(name), nil, body, &changed)
	return changed, err
}

// Adopt makes the caller the owner of a function that is not running.
func (c *Client) Adopt(ctx context.Context, name string) error {
	return c.about(ctx, http.MethodPost, name, "/adopt", nil, nil, nil)
}
