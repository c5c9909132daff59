package script

import (
	"fmt"
	goruntime "runtime"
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

func TestStringifyingAgainHoldsNoMoreMemory(t *testing.T) {
	var byID strings.Builder
	for id := range 500 {
		fmt.Fprintf(&byID, `"%d":1,`, id)
	}
	var held []int64
	runtime, host := start(t, compile(t, updating(`for (let i = 0; i < 2; i++) { for (let j = 0; j < 500; j++) JSON.stringify(doc); dst.out = i }`)))
	host.before = func() error {
		var stats goruntime.MemStats
		goruntime.GC()
		goruntime.ReadMemStats(&stats)
		held = append(held, int64(stats.HeapAlloc))
		return nil
	}
	require.NoError(t, runtime.Run(mutation(`{"byID":{`+byID.String()+`"last":1}}`)))
	assert.Less(t, held[1]-held[0], int64(1<<20))
}

func TestALoneSurrogateIsNotTakenForAnotherName(t *testing.T) {
	host := run(t, updating(`var o = {"\ud800": 1, "\ufffd": 2}; dst.out = o; dst.text = [JSON.stringify(o)]`), `{}`)
	assert.Equal(t, `{"\ud800":1,"`+"\ufffd"+`":2}`, host.docs["out"].body)
	assert.Equal(t, `["{\"\\ud800\":1,\"`+"\ufffd"+`\":2}"]`, host.docs["text"].body)
}
