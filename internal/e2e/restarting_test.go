package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// No client takes part after the one request.
func TestTheServerFinishesARestart(t *testing.T) {
	t.Parallel()
	w := start(t)
	version := func(name, onDeploy string) string {
		return `function OnUpdate(doc, meta) { log("` + name + `" + meta.id); } function OnDeploy() { ` + onDeploy + ` }`
	}
	apply := func(code string) *schema.FunctionRecord {
		outcome, err := w.Functions.Revise(w.Ctx, define("f", code), true)
		require.NoError(t, err)
		require.Equal(t, wire.Restarting, outcome)
		w.Until("the restart has ended", func() bool { return w.Record("f").State.Settled() })
		return w.Record("f")
	}
	runs := func(key string) {
		w.put(key, `{}`)
		w.Wait("f")
	}
	w.deploy("f", version("one", ""))
	runs("a")
	good := version("two", `if (dst["open"]) throw "shut";`)
	assert.Empty(t, apply(good).Reverted())
	runs("b")

	record := apply(version("three", `throw "broken";`))
	assert.Contains(t, record.Reverted(), "broken")
	assert.Empty(t, record.Problem)
	runs("c")
	history, err := w.Functions.History(w.Ctx, "f")
	require.NoError(t, err)
	require.Len(t, history, 4)
	assert.Equal(t, []bool{true, false, true, false}, []bool{history[0].Current, history[0].Failed, history[1].Failed, history[2].Failed})

	w.openGate()
	record = apply(version("four", `throw "broken";`))
	assert.Equal(t, schema.Paused, record.State)
	assert.Equal(t, good, record.Function.Code)
	assert.Contains(t, record.Problem, "shut")
	w.put("d", `{}`)
	_, err = w.Functions.Revise(w.Ctx, define("f", version("five", "")), true)
	require.NoError(t, err)
	w.resume("f")
	w.Wait("f")
	assert.Empty(t, w.Record("f").Reverted())
	assert.Subset(t, w.Logged("f"), []string{`"onea"`, `"twob"`, `"twoc"`, `"fived"`})
	assert.EqualValues(t, 4, w.Wait("f")[schema.UpdateSuccess])
}
