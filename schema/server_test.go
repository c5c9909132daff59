package schema

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLimitsStoredWithoutEffectGainNone(t *testing.T) {
	old := ServerConfig{"cursor_limit": 5.0, "function_size": "large", "enable_curl": false}
	edited, err := old.With(FunctionScope{}, map[string]any{"ram_quota": 512.0})
	require.NoError(t, err)
	for _, stored := range []ServerConfig{old, edited} {
		config, err := stored.For(FunctionScope{}).Normalized()
		require.NoError(t, err)
		assert.Equal(t, math.MaxInt, config.CursorLimit())
		assert.True(t, config.CurlDisabled())
	}
}
