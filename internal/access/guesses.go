package access

import (
	"hash/maphash"
	"net/netip"
	"sync"
	"time"

	"millrace/internal/api/wire"
)

// One address may try maxGuesses different passwords for one user in guessWindow.
const maxGuesses, guessWindow = 10, 10 * time.Second

var (
	errGuessing = wire.Errorf(wire.Busy, "too many wrong passwords for this user have come from your address: try again in %s", guessWindow)
	guessSeed   = maphash.MakeSeed()
)

// Guesses slows the search for a password. Past the limit it refuses the right one too: a quick
// yes would tell the wrong ones from it. A client that repeats an old password counts once.
// The zero value is ready.
type Guesses struct {
	mu sync.Mutex
	// recent has, by address and user, the passwords that are being checked or were not accepted.
	recent map[guesser]map[uint64]bool
}

type guesser struct {
	network netip.Prefix
	user    uint64
}

// Try returns what check does, unless there have been too many guesses. from is a host and port.
func (g *Guesses) Try(from, user, password string, check func() error) error {
	who, guess := guesser{networkOf(from), maphash.String(guessSeed, user)}, maphash.String(guessSeed, password)
	first, err := g.admit(who, guess)
	if err != nil {
		return err
	}
	if err = check(); first && err == nil {
		g.forget(who, guess)
	} else if first {
		time.AfterFunc(guessWindow, func() { g.forget(who, guess) })
	}
	return err
}

// networkOf takes a /64 for one address, since an IPv6 host has at least that many.
func networkOf(from string) netip.Prefix {
	parsed, _ := netip.ParseAddrPort(from) // All that have no address count as one.
	address := parsed.Addr().Unmap()
	network, _ := address.Prefix(min(address.BitLen(), 64)) // The length fits.
	return network
}

func (g *Guesses) admit(who guesser, guess uint64) (first bool, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch tried := g.recent[who]; {
	case tried[guess]:
		return false, nil
	case len(tried) >= maxGuesses:
		return false, errGuessing
	case g.recent == nil:
		g.recent = map[guesser]map[uint64]bool{}
	}
	if g.recent[who] == nil {
		g.recent[who] = map[uint64]bool{}
	}
	g.recent[who][guess] = true
	return true, nil
}

func (g *Guesses) forget(who guesser, guess uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if delete(g.recent[who], guess); len(g.recent[who]) == 0 {
		delete(g.recent, who)
	}
}
