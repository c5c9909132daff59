package wire

import "millrace/schema"

// Account is a user, without the password.
type Account struct {
	Name  string       `json:"name"`
	Roles schema.Roles `json:"roles"`
}

// AccountChange leaves alone what is nil.
type AccountChange struct {
	Password *string      `json:"password,omitempty"`
	Roles    schema.Roles `json:"roles,omitzero"`
}

// AccountChanged is an ack, with the functions that were paused because their owner lost a role.
type AccountChanged struct {
	Result
	Paused []string `json:"paused,omitempty"`
}

// PasswordChange is a user's change of their own password.
type PasswordChange struct {
	Current  string `json:"current"`
	Password string `json:"password"`
}
