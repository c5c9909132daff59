package access

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestGuessesAreLimitedByAddressAndUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var guesses Guesses
		try := func(from, user, password string) error {
			return guesses.Try(from, user, password, func() error {
				if password != "right" {
					return ErrUnauthenticated
				}
				return nil
			})
		}
		const here = "[2001:db8::1]:1"
		for range 3 * maxGuesses {
			assert.Equal(t, ErrUnauthenticated, try(here, "ann", "old"), "a stale client locks nobody out")
			assert.NoError(t, try(here, "ann", "right"))
		}
		for i := 1; i < maxGuesses; i++ {
			assert.Equal(t, ErrUnauthenticated, try(fmt.Sprintf("[2001:db8::%d]:%[1]d", i), "ann", fmt.Sprint(i)))
		}
		assert.Equal(t, errGuessing, try(here, "ann", "right"))
		assert.NoError(t, try(here, "bob", "right"))
		assert.NoError(t, try("[2001:db8:1::1]:1", "ann", "right"))
		time.Sleep(guessWindow + time.Millisecond)
		assert.NoError(t, try(here, "ann", "right"))
		assert.Empty(t, guesses.recent)
	})
}
