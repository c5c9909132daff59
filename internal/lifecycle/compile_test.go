package lifecycle

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"millrace/internal/api/wire"
)

func TestCompilesThatNeverEndUseUpOnlyTheirUsersTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c compiles
		end := make(chan struct{})
		endless := func() error { <-end; return nil }
		quick := func() error { return nil }
		for range compilesPerUser {
			assert.NoError(t, c.run(t.Context(), "ann", quick))
			assert.ErrorContains(t, c.run(t.Context(), "ann", endless), "takes over 10s to compile")
		}
		assert.True(t, wire.HasCode(c.run(t.Context(), "ann", quick), wire.Busy))
		assert.NoError(t, c.run(t.Context(), "bob", quick))
		close(end)
		assert.NoError(t, c.run(t.Context(), "ann", quick))
	})
}
