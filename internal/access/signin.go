package access

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/hex"
	"errors"
	"sync"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/catalog"
	"millrace/schema"
)

// lookupPatience bounds the wait for the catalog. The configured admin never waits for it.
const lookupPatience = 3 * time.Second

// ErrUnauthenticated does not say which of the two was wrong.
var ErrUnauthenticated = wire.Errorf(wire.Unauthenticated, "the user or password is missing or wrong")

// Users is the configured admin, and the accounts in the catalog. Each call reads the
// catalog, so that a change counts at once in every process.
type Users struct {
	// Iterations is the cost of new passwords' hashes.
	Iterations int

	catalog       *catalog.Catalog
	adminPassword string
	adminStamp    func() string
	slow          turnstile
	// proven has, by user name, the digest of the password that last matched.
	proven sync.Map
	key    string
}

// NewUsers has no user called admin if adminPassword is empty.
func NewUsers(c *catalog.Catalog, adminPassword string) *Users {
	u := &Users{Iterations: defaultIterations, catalog: c, adminPassword: adminPassword, slow: newTurnstile(), key: rand.Text()}
	u.adminStamp = sync.OnceValue(func() string {
		hash, _ := hashPassword(adminPassword, "millrace admin stamp", u.Iterations) // It fails only for a salt or key of another size.
		return hex.EncodeToString(hash.StoredKey[:16])
	})
	return u
}

// digest is quick, has one length, and means nothing outside this process.
func (u *Users) digest(salt, password string) []byte {
	mac := hmac.New(sha256.New, []byte(u.key+salt))
	mac.Write([]byte(password))
	return mac.Sum(nil)
}

func configuredAdmin() Principal { return Principal{Name: wire.User, Roles: schema.Roles{Admin}} }

func principalOf(user schema.User) Principal {
	return Principal{Name: user.Name, Roles: user.Roles, id: user.ID, stamp: user.Password.Salt}
}

// Authenticate returns ErrUnauthenticated, or another *wire.Error if it cannot tell now.
func (u *Users) Authenticate(ctx context.Context, name, password string) (Principal, error) {
	switch {
	case password == "" || len(password) > maxPassword || !validName(name):
		return Principal{}, ErrUnauthenticated
	case name == wire.User && hmac.Equal(u.digest("", password), u.digest("", u.adminPassword)):
		return configuredAdmin(), nil
	case name == wire.User:
		return Principal{}, ErrUnauthenticated
	}
	user, err := u.lookUp(ctx, name)
	if err != nil {
		return Principal{}, err
	}
	digest := u.digest(user.Password.Salt, password)
	proven := func() bool {
		known, ok := u.proven.Load(name)
		return ok && hmac.Equal(known.([]byte), digest)
	}
	right := proven()
	if !right {
		right, err = u.slow.pass(ctx, func() bool {
			if !proven() && matches(user.Password, password) {
				u.proven.Store(name, digest)
			}
			return proven()
		})
	}
	if err != nil {
		return Principal{}, err
	} else if !right {
		return Principal{}, ErrUnauthenticated
	}
	return principalOf(user), nil
}

// lookUp gives an unknown name a hash that nothing matches, so that its refusal looks like any other.
func (u *Users) lookUp(ctx context.Context, name string) (schema.User, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupPatience)
	defer cancel()
	entry, err := u.catalog.Users().Get(ctx, catalog.TextKey(name))
	if errors.Is(err, catalog.ErrNotFound) {
		salt := base32.StdEncoding.EncodeToString(u.digest("unknown", name))[:len(u.key)]
		return schema.User{Password: schema.PasswordHash{Salt: salt, Iterations: u.Iterations}}, nil
	} else if err != nil {
		return schema.User{}, wire.Errorf(wire.StoreUnavailable, "users cannot be read from NATS now, so only %s can sign in", wire.User)
	}
	return entry.Value, nil
}

// Stamp is what a session keeps beside p's name. It is the same in every process, and changes
// with the password. Keep it from the client.
func (u *Users) Stamp(p Principal) string {
	if p.id == "" {
		return u.adminStamp()
	}
	return p.stamp
}

// Resume returns a session's user with the present roles, or ErrUnauthenticated
// if that user is gone or has another password.
func (u *Users) Resume(ctx context.Context, name, stamp string) (Principal, error) {
	if name == wire.User && u.adminPassword != "" && hmac.Equal([]byte(stamp), []byte(u.adminStamp())) {
		return configuredAdmin(), nil
	} else if name == wire.User || !validName(name) {
		return Principal{}, ErrUnauthenticated
	}
	user, err := u.lookUp(ctx, name)
	if err != nil {
		return Principal{}, err
	} else if user.ID == "" || user.Password.Salt != stamp {
		return Principal{}, ErrUnauthenticated
	}
	return principalOf(user), nil
}

// Refresh is Resume for a request that is still going on.
func (u *Users) Refresh(ctx context.Context, p Principal) (Principal, error) {
	if p.id == "" {
		return p, nil
	}
	return u.Resume(ctx, p.Name, p.stamp)
}

// Verifier returns what checks the proof in a stored user's SCRAM-SHA-512 exchange.
func (u *Users) Verifier(ctx context.Context, name string) (schema.PasswordHash, error) {
	if !validName(name) {
		return schema.PasswordHash{}, ErrUnauthenticated
	}
	user, err := u.lookUp(ctx, name)
	return user.Password, err
}
