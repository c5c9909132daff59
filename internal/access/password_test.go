package access

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"millrace/internal/api/wire"
)

func TestWrongPasswordsGetAQuarterOfACore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gate, checks := newTurnstile(), make(chan struct{}, 100)
		ctx, stop := context.WithCancel(t.Context())
		wrong := func() bool {
			checks <- struct{}{}
			time.Sleep(100 * time.Millisecond)
			return false
		}
		for range maxWaiting {
			go func() { _, _ = gate.pass(ctx, wrong) }()
		}
		synctest.Wait()
		_, err := gate.pass(ctx, wrong)
		assert.True(t, wire.HasCode(err, wire.Busy))
		time.Sleep(3950 * time.Millisecond)
		assert.Len(t, checks, 10)
		stop()
	})
}
