package script

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStringifyingWideAndDeepViews(t *testing.T) {
	var wide strings.Builder
	for n := range 100 {
		fmt.Fprintf(&wide, `"k%d":%d.0,`, n, n)
	}
	twice := "{" + wide.String() + `"k80":"again"}`
	code := updating(`dst.out = JSON.stringify(doc); log(doc, JSON.stringify.length, JSON.stringify.name)`)
	fast, _ := start(t, compile(t, code))
	for _, text := range []string{
		twice, `{"a":[` + twice + `],"b":` + twice + "}",
		strings.Repeat(`{"b":1,"a":`, 900) + `{"b":1,"2":0,"b":2}` + strings.Repeat("}", 900),
	} {
		seen := observe(t, fast, mutation(text))
		require.Empty(t, seen.Failure)
		assert.Equal(t, observe(t, startPlain(t, code), mutation(text)), seen)
	}
}

func TestStringifyingBuildsNoValues(t *testing.T) {
	runtime, err := compile(t, updating(`JSON.stringify(doc); log(doc)`)).NewRuntime(discardHost{})
	require.NoError(t, err)
	change := mutation(`{"items": [` + strings.Repeat(`{"name": "caf\u00e9\n", "price": 2.5, "tags": [1, true]}, `, 500) + `null]}`)
	assert.Less(t, testing.AllocsPerRun(5, func() { require.NoError(t, runtime.Run(change)) }), 50.0)
}
