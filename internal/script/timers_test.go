package script

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/store"
	"millrace/schema"
)

// timerHost keeps each timer that is created, in order.
type timerHost struct {
	*memoryHost
	created []schema.Timer
	tallied []schema.Counter
	failure error
}

func (h *timerHost) CreateTimer(timer *schema.Timer) error {
	h.created = append(h.created, *timer)
	return h.failure
}

func (h *timerHost) CancelTimer(callback, reference string) (bool, error) {
	return slices.ContainsFunc(h.created, func(timer schema.Timer) bool { return timer.Callback == callback && timer.Reference == reference }), h.failure
}

func (h *timerHost) Log(text []byte) { h.logs = append(h.logs, strings.TrimSpace(string(text))) }

func (h *timerHost) Tally(counter schema.Counter) { h.tallied = append(h.tallied, counter) }

func withTimers(t *testing.T, body string, options ...option) (*Program, *Runtime, *timerHost) {
	t.Helper()
	program := compile(t, updating(body)+`
		function ring(context) { log(typeof context, context); }
		function caught(call) { try { call(); log("no error"); } catch (e) { log(e instanceof EventingError, e instanceof KVError, e.message); } }`, options...)
	host := &timerHost{memoryHost: &memoryHost{}}
	runtime, err := program.NewRuntime(host)
	require.NoError(t, err)
	return program, runtime, host
}

func TestTimerArgumentsThatAreRefused(t *testing.T) {
	const notGlobal, noDate, noString = "must be a valid global function", "must be a Date", "must be a string"
	for call, want := range map[string]string{
		`createTimer()`:                                   "at least 3 arguments",
		`createTimer(ring, new Date())`:                   "at least 3 arguments",
		`createTimer("ring", new Date(), "r")`:            notGlobal,
		`createTimer(null, new Date(), "r")`:              notGlobal,
		`createTimer({name: "ring"}, new Date(), "r")`:    notGlobal,
		`createTimer(function () {}, new Date(), "r")`:    notGlobal,
		`createTimer(function own() {}, new Date(), "r")`: notGlobal,
		`createTimer(ring.bind(null), new Date(), "r")`:   notGlobal,
		`createTimer(ring, Date.now(), "r")`:              noDate,
		`createTimer(ring, "2030-01-01", "r")`:            noDate,
		`createTimer(ring, null, "r")`:                    noDate,
		`createTimer(ring, {getTime: () => 1}, "r")`:      noDate,
		`createTimer(ring, new Date("never"), "r")`:       "Invalid Date",
		`createTimer(ring, new Date(), 7)`:                noString,
		`createTimer(ring, new Date(), ["r"])`:            noString,
		`createTimer(ring, new Date(), "é".repeat(2049))`: "4098 bytes; the limit is 4096",
		`cancelTimer(ring)`:                               "needs 2 arguments",
		`cancelTimer("ring", "r")`:                        notGlobal,
		`cancelTimer(() => {}, "r")`:                      notGlobal,
		`cancelTimer(ring, null)`:                         noString,
		`cancelTimer(ring, undefined)`:                    noString,
		`cancelTimer(ring, 7)`:                            noString,
	} {
		_, runtime, host := withTimers(t, `caught(() => `+call+`)`)
		require.NoError(t, runtime.Run(mutation(`{}`)), call)
		assert.Regexp(t, `^true false ".*`+want, host.logs[0], call)
		assert.Empty(t, host.created, call)
	}
}

func TestATimerKeepsWhatItWasGivenAtThatMoment(t *testing.T) {
	_, runtime, host := withTimers(t, `
		const context = {id: doc.id, at: new Date(0), left: undefined};
		log(createTimer(ring, new Date(1234), "a:b", context));
		context.id = 0;
		couchbase.createTimer(ring, new Date(-1), "");
		createTimer(ring, new Date(8.64e15), "x".repeat(4096), null);
		createTimer(ring, new Date(0), "text", "7");
		log(cancelTimer(ring, "a:b"), couchbase.cancelTimer(ring, ""), cancelTimer(ring, "a"), cancelTimer(caught, "a:b"));`)
	require.NoError(t, runtime.Run(mutation(`{"id": 7}`)))
	require.Equal(t, []schema.Timer{
		{Callback: "ring", Due: 1234, Reference: "a:b", Context: []byte(`{"id":7,"at":"1970-01-01T00:00:00.000Z"}`)},
		{Callback: "ring", Due: -1},
		{Callback: "ring", Due: 8.64e15, Reference: strings.Repeat("x", 4096), Context: []byte(`null`)},
		{Callback: "ring", Reference: "text", Context: []byte(`"7"`)},
	}, host.created)
	for _, timer := range host.created {
		require.NoError(t, runtime.Run(timer.Firing(testCollection, 0)))
	}
	assert.Equal(t, []string{`"a:b"`, "true true false false",
		`"object" {"id":7,"at":"1970-01-01T00:00:00.000Z"}`, `"undefined" undefined`, `"object" null`, `"string" "7"`}, host.logs)
}

func TestAContextThatIsNoJSONMakesNoTimer(t *testing.T) {
	_, runtime, host := withTimers(t, `const cycle = {}; cycle.next = cycle; createTimer(ring, new Date(), "r", cycle);`)
	assert.ErrorContains(t, runtime.Run(mutation(`{}`)), "TypeError")
	assert.Empty(t, host.created)
}

func TestTheContextLimitCountsBytesOfJSONAndCanChange(t *testing.T) {
	const body = `caught(() => createTimer(ring, new Date(), "r", doc.text))`
	program, runtime, host := withTimers(t, body)
	fits := func(text string, limit int) bool {
		made, counted := len(host.created), len(host.tallied)
		require.NoError(t, runtime.Run(mutation(`{"text": "`+text+`"}`)))
		if len(host.created) > made {
			return true
		}
		assert.Equal(t, fmt.Sprintf(`true false "The context payload size is more than the configured size:%d bytes"`, limit), host.logs[len(host.logs)-1])
		assert.Equal(t, []schema.Counter{schema.TimerContextTooLarge}, host.tallied[counted:])
		return false
	}
	full := strings.Repeat("é", 511)
	assert.True(t, fits(full, 1024))
	assert.False(t, fits(full+"x", 1024))
	program.SetTimerContextSize(1025)
	assert.True(t, fits(full+"x", 1025))
	assert.False(t, fits(full+"xx", 1025))

	_, runtime, host = withTimers(t, body, setting("timer_context_size", 20.0))
	assert.True(t, fits(strings.Repeat("x", 18), 20))
	assert.False(t, fits(strings.Repeat("x", 19), 20))
}

func TestGeneratedReferencesBelongToTheEvent(t *testing.T) {
	const body = `log(createTimer(ring, new Date(), null)); log(createTimer(ring, new Date(), undefined));`
	_, runtime, host := withTimers(t, body)
	later, another := mutation(`{}`), mutation(`{}`)
	later.CAS, another.Key = 1, []byte("another")
	for _, event := range []*schema.Change{mutation(`{}`), later, another, mutation(`{}`)} {
		require.NoError(t, runtime.Run(event))
	}
	for i, timer := range host.created {
		assert.Regexp(t, `^\d{30}$`, timer.Reference)
		assert.Equal(t, `"`+timer.Reference+`"`, host.logs[i])
	}
	assert.Len(t, slices.Compact(slices.Sorted(slices.Values(host.logs[:6]))), 6)
	assert.Equal(t, host.logs[:2], host.logs[6:])

	_, restarted, after := withTimers(t, body)
	require.NoError(t, restarted.Run(mutation(`{}`)))
	assert.Equal(t, host.logs[:2], after.logs)
}

func TestAStoreThatRefusesATimerThrowsKVError(t *testing.T) {
	_, runtime, host := withTimers(t, `caught(() => createTimer(ring, new Date(), "r")); caught(() => cancelTimer(ring, "r"));`)
	host.failure = NewKVError(store.ErrTooLarge)
	require.NoError(t, runtime.Run(mutation(`{}`)))
	assert.Regexp(t, `^false true .*\nfalse true `, strings.Join(host.logs, "\n"))
}

func TestATimerWhoseCallbackIsMissingFails(t *testing.T) {
	_, runtime, host := withTimers(t, ``)
	for _, name := range []string{"renamed", "dst", "eval", "N1QL"} {
		err := runtime.Run((&schema.Timer{Callback: name, Reference: "ring"}).Firing(testCollection, 0))
		assert.ErrorIs(t, err, ErrNoCallback)
		assert.ErrorContains(t, err, name)
	}
	require.NoError(t, runtime.Run((&schema.Timer{Callback: "ring"}).Firing(testCollection, 0)))
	assert.Len(t, host.logs, 1)
}
