package access

import (
	"context"
	"crypto/subtle"
	"time"

	"github.com/xdg-go/scram"

	"millrace/internal/api/wire"
	"millrace/schema"
)

const (
	// defaultIterations is OWASP's figure for PBKDF2 with SHA-512.
	defaultIterations = 210_000
	// maxWaiting is how many passwords may wait to be checked.
	maxWaiting = 32
)

func hashPassword(password, salt string, iterations int) (schema.PasswordHash, error) {
	// Couchbase's clients do not normalise passwords.
	client, err := scram.SHA512.NewClientUnprepped("", password, "")
	if err != nil {
		return schema.PasswordHash{}, err
	}
	keys, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: salt, Iters: iterations})
	return schema.PasswordHash{Salt: salt, Iterations: iterations, StoredKey: keys.StoredKey, ServerKey: keys.ServerKey}, err
}

func matches(hash schema.PasswordHash, password string) bool {
	given, err := hashPassword(password, hash.Salt, hash.Iterations)
	return err == nil && subtle.ConstantTimeCompare(given.StoredKey, hash.StoredKey) == 1
}

// turnstile keeps wrong passwords, however many come, to a quarter of one core.
type turnstile struct{ waiting, turn chan struct{} }

func newTurnstile() turnstile {
	return turnstile{make(chan struct{}, maxWaiting), make(chan struct{}, 1)}
}

func (t turnstile) pass(ctx context.Context, check func() bool) (bool, error) {
	select {
	case t.waiting <- struct{}{}:
		defer func() { <-t.waiting }()
	default:
		return false, wire.Errorf(wire.Busy, "too many passwords are waiting to be checked: try again")
	}
	select {
	case t.turn <- struct{}{}:
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
	began := time.Now()
	if check() {
		<-t.turn
		return true, nil
	}
	time.AfterFunc(3*time.Since(began), func() { <-t.turn })
	return false, nil
}
