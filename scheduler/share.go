package scheduler

import (
	"crypto/sha256"
	"slices"
	"sync"
)

// share is one scheduler's part of the deployments. When another comes or goes, only that one's part moves.
type share struct {
	self string
	// all are the living schedulers, self among them.
	all []string
}

func (s share) includes(deployment string) bool {
	rank := func(scheduler string) string {
		sum := sha256.Sum256([]byte(scheduler + deployment))
		return string(sum[:])
	}
	for _, other := range s.all {
		if other != s.self && rank(other) > rank(s.self) {
			return false
		}
	}
	return true
}

// shares is a scheduler's share, as it changes.
type shares struct {
	mu    sync.Mutex
	share share
	// replaced is closed when share is.
	replaced chan struct{}
}

func (s *shares) current() (mine share, replaced <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.share, s.replaced
}

func (s *shares) set(mine share) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Equal(s.share.all, mine.all) {
		return
	}
	if s.replaced != nil {
		close(s.replaced)
	}
	s.share, s.replaced = mine, make(chan struct{})
}
