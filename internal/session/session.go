// Package session keeps who is signed in to the console. The records are in the
// catalog, so every process that serves the API honours them, and sees them end.
package session

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

const (
	// Life is how long a sign-in lasts.
	Life = 12 * time.Hour
	// perUser bounds a record. A further sign-in ends the oldest.
	perUser = 32
	// maxTicket is above that of the longest name.
	maxTicket = 256
)

// ErrEnded is a ticket that is wrong, or no longer good.
var ErrEnded = wire.NewError(wire.Unauthenticated, "you are not signed in")

// Keeper gives out tickets, which a browser shows in place of a password.
type Keeper struct {
	Catalog *catalog.Catalog
	Users   *access.Users
}

func digest(ticket string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(ticket))) }

// A ticket is a secret, a colon and the user's name.
func userOf(ticket string) string {
	if _, user, _ := strings.Cut(ticket, ":"); len(ticket) <= maxTicket {
		return user
	}
	return ""
}

// Begin returns a new ticket for someone who has just signed in.
func (k Keeper) Begin(ctx context.Context, p access.Principal) (ticket string, err error) {
	ticket, now := rand.Text()+":"+p.Name, time.Now()
	begun := schema.Session{Digest: digest(ticket), Stamp: k.Users.Stamp(p), Expires: now.Add(Life)}
	_, err = k.Catalog.Sessions().Modify(ctx, catalog.TextKey(p.Name), func(sessions *schema.Sessions, _ bool) error {
		open := slices.DeleteFunc(sessions.Open, func(s schema.Session) bool { return s.Expires.Before(now) || s.Stamp != begun.Stamp })
		sessions.Open = append(open[max(len(open)+1-perUser, 0):], begun)
		return nil
	})
	return ticket, err
}

// Holder returns a ticket's user with the present roles, or an error with the code of ErrEnded.
func (k Keeper) Holder(ctx context.Context, ticket string) (access.Principal, error) {
	user := userOf(ticket)
	if user == "" {
		return access.Principal{}, ErrEnded
	}
	entry, err := k.Catalog.Sessions().Get(ctx, catalog.TextKey(user))
	if err != nil && !errors.Is(err, catalog.ErrNotFound) {
		return access.Principal{}, err
	}
	i := find(entry.Value, ticket)
	if i < 0 || time.Now().After(entry.Value.Open[i].Expires) {
		return access.Principal{}, ErrEnded
	}
	return k.Users.Resume(ctx, user, entry.Value.Open[i].Stamp)
}

// End makes a ticket worthless, if it is not already.
func (k Keeper) End(ctx context.Context, ticket string) error {
	user := userOf(ticket)
	if user == "" {
		return nil
	}
	_, err := k.Catalog.Sessions().Modify(ctx, catalog.TextKey(user), func(sessions *schema.Sessions, _ bool) error {
		i := find(*sessions, ticket)
		if i < 0 {
			return catalog.Unchanged
		}
		sessions.Open = slices.Delete(sessions.Open, i, i+1)
		return nil
	})
	return err
}

func find(sessions schema.Sessions, ticket string) int {
	wanted := digest(ticket)
	return slices.IndexFunc(sessions.Open, func(s schema.Session) bool { return s.Digest == wanted })
}
