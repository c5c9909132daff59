package kv

import (
	"crypto/rand"
	"crypto/subtle"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/xdg-go/scram"

	"millrace/internal/sandbox/wire"
)

const (
	mechanisms      = "SCRAM-SHA512 SCRAM-SHA256 SCRAM-SHA1 PLAIN"
	scramIterations = 4096
)

// Account is the sandbox's one user, who may do everything.
type Account struct {
	user, password string
	// scram derives a mechanism's keys when a client first uses it.
	scram  map[string]func() (*scram.Server, error)
	guests atomic.Pointer[Guests]
}

// NewAccount prepares SCRAM and PLAIN for the user, who cannot sign in if the password is empty.
func NewAccount(user, password string) *Account {
	a := &Account{user: user, password: password, scram: map[string]func() (*scram.Server, error){}}
	hashes := map[string]scram.HashGeneratorFcn{"SCRAM-SHA512": scram.SHA512, "SCRAM-SHA256": scram.SHA256, "SCRAM-SHA1": scram.SHA1}
	for mechanism, hash := range hashes {
		a.scram[mechanism] = sync.OnceValues(func() (*scram.Server, error) { return a.newSCRAMServer(mechanism, hash) })
	}
	return a
}

// Matches checks a user and password in constant time.
func (a *Account) Matches(user, password string) bool {
	return a.password != "" && subtle.ConstantTimeCompare([]byte(user), []byte(a.user))&subtle.ConstantTimeCompare([]byte(password), []byte(a.password)) == 1
}

func (a *Account) newSCRAMServer(mechanism string, hash scram.HashGeneratorFcn) (*scram.Server, error) {
	// Couchbase's clients do not normalise passwords.
	client, err := hash.NewClientUnprepped(a.user, a.password, "")
	if err != nil {
		return nil, err
	}
	credentials, err := client.GetStoredCredentialsWithError(scram.KeyFactors{Salt: rand.Text(), Iters: scramIterations})
	if err != nil {
		return nil, err
	}
	return hash.NewServer(func(user string) (scram.StoredCredentials, error) {
		if user != a.user || a.password == "" {
			return a.guestCredentials(mechanism, user)
		}
		return credentials, nil
	})
}

// A Gate returns what check does, or refuses without calling it. proof is a password, or what stands for one in SCRAM.
type Gate func(from, user, proof string, check func() bool) bool

func (c *conn) proves(user, proof string, check func() bool) bool {
	if c.server.Gate == nil {
		return check()
	}
	return c.server.Gate(c.socket.RemoteAddr().String(), user, proof, check)
}

func (c *conn) listMechanisms() error {
	c.reply(wire.Packet{Value: []byte(mechanisms)})
	return nil
}

func (c *conn) beginSignIn() error {
	c.signedIn, c.guest, c.scram = false, false, nil
	account, mechanism := c.server.Account, string(c.request.Key)
	if mechanism == "PLAIN" {
		parts := strings.SplitN(string(c.request.Value), "\x00", 3)
		matches := func() bool { return account.Matches(parts[1], parts[2]) || account.matchesGuest(parts[1], parts[2]) }
		if c.signedIn = len(parts) == 3 && c.proves(parts[1], parts[2], matches); !c.signedIn {
			return wire.AuthFailed
		}
		c.guest = parts[1] != account.user
		return c.acknowledge()
	}
	scramServer := account.scram[mechanism]
	if scramServer == nil {
		return wire.AuthFailed
	}
	server, err := scramServer()
	if err != nil {
		return err
	}
	conversation := server.NewConversation()
	challenge, err := conversation.Step(string(c.request.Value))
	if err != nil {
		return wire.AuthFailed
	}
	c.scram = conversation
	c.reply(wire.Packet{Status: wire.AuthContinue, Value: []byte(challenge)})
	return nil
}

func (c *conn) continueSignIn() error {
	conversation := c.scram
	if conversation == nil {
		return wire.AuthFailed
	}
	c.scram = nil
	user, proof, answer := conversation.Username(), string(c.request.Value), ""
	c.guest = user != c.server.Account.user
	c.signedIn = c.proves(user, proof, func() bool {
		answer, _ = conversation.Step(proof) // After an error, it is not valid.
		return conversation.Valid()
	})
	if !c.signedIn {
		return wire.AuthFailed
	}
	c.reply(wire.Packet{Value: []byte(answer)})
	return nil
}
