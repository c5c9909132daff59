package kv

import (
	"errors"

	"github.com/xdg-go/scram"

	"millrace/schema"
)

// Guests may sign in to read the cluster map, and open no bucket. They have PLAIN and SCRAM-SHA512.
type Guests struct {
	Matches  func(user, password string) bool
	Verifier func(user string) (schema.PasswordHash, error)
}

// Admit lets guests in from now on.
func (a *Account) Admit(guests Guests) { a.guests.Store(&guests) }

func (a *Account) matchesGuest(user, password string) bool {
	guests := a.guests.Load()
	return guests != nil && user != a.user && guests.Matches(user, password)
}

func (a *Account) guestCredentials(mechanism, user string) (scram.StoredCredentials, error) {
	guests := a.guests.Load()
	if guests == nil || user == a.user || mechanism != "SCRAM-SHA512" {
		return scram.StoredCredentials{}, errors.New("unknown user")
	}
	hash, err := guests.Verifier(user)
	return scram.StoredCredentials{KeyFactors: scram.KeyFactors{Salt: hash.Salt, Iters: hash.Iterations}, StoredKey: hash.StoredKey, ServerKey: hash.ServerKey}, err
}
