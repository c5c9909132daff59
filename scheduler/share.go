package scheduler

import "crypto/sha256"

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
