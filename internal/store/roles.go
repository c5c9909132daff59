package store

import (
	"context"
	"errors"
	"fmt"
)

// ErrRoleMissing is a cause of ErrUnavailable: events wait until the role is granted.
var ErrRoleMissing = errors.New("the Couchbase user lacks a role")

// RoleError is an ErrRoleMissing that knows which.
type RoleError struct{ User, Role, Need string }

func (e *RoleError) Error() string {
	return fmt.Sprintf("the Couchbase user %q needs the role %s %s", e.User, e.Role, e.Need)
}

func (e *RoleError) Unwrap() error { return ErrRoleMissing }

// Marking is Documents whose user may be able to write a body, but not a Mark.
type Marking interface {
	// CheckMarking returns a *RoleError for such a user. It changes nothing.
	CheckMarking(ctx context.Context) error
}
