package functest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

func TestABoundSuiteNeverGetsMoreMemory(t *testing.T) {
	for asked, given := range map[float64]int64{128: 128, 1 << 20: 256} {
		suite := Suite{function: schema.Function{Settings: schema.Settings{"memory_limit": asked}}}
		require.NoError(t, suite.Bound())
		assert.Equal(t, given, suite.function.Settings.Int("memory_limit"))
	}
}
