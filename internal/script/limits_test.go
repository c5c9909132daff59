package script

import (
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/script/jsonscan"
)

func withTimeout(program *Program, timeout time.Duration) *Program {
	program.watchdog.timeout = timeout
	return program
}

func TestTimeoutCannotBeCaught(t *testing.T) {
	for _, spin := range []string{
		`try { for (;;) {} } catch (e) { log("caught") } finally { log("finally") }`,
		`try { dst.out = {toJSON() { for (;;) {} }} } catch (e) { log("caught") }`,
		`Promise.resolve().then(() => { for (;;) {} }).catch(() => log("caught"))`,
		`throw {toJSON() { for (;;) {} }}`,
	} {
		program := withTimeout(compile(t, updating("if (doc.spin) {"+spin+"}")), 200*time.Millisecond)
		runtime, host := start(t, program)
		assert.Same(t, ErrTimeout, runtime.Run(mutation(`{"spin":true}`)), spin)
		assert.Empty(t, host.logs)
		assert.NoError(t, runtime.Run(mutation(`{}`)))
	}
}

func TestLoadingTimesOut(t *testing.T) {
	program := withTimeout(compile(t, updating(""), headers("for (;;) {}")), 20*time.Millisecond)
	_, err := program.NewRuntime(&memoryHost{})
	assert.Same(t, ErrTimeout, err)
}

// waiting runs an event, with a new label, whose every binding call takes the given times.
func waiting(runtime *Runtime, host *memoryHost) func(own, suspended time.Duration) error {
	return func(own, suspended time.Duration) error {
		host.before = func() error {
			<-time.After(own)
			defer runtime.SuspendTimeout()()
			<-time.After(suspended)
			return nil
		}
		runtime.Label++
		return runtime.Run(mutation(`{}`))
	}
}

// The bubble's clock is fake, so these waits take no time.
func TestTimeoutCountsOnlyTheHandlersTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runtime, host := start(t, compile(t, updating(`src.a; src.b; log("done")`), setting("execution_timeout", 10.0)))
		handle := waiting(runtime, host)
		assert.NoError(t, handle(4900*time.Millisecond, 0))
		assert.NoError(t, handle(4900*time.Millisecond, time.Minute))
		assert.Same(t, ErrTimeout, handle(5200*time.Millisecond, time.Minute))
		assert.NoError(t, handle(0, 0))
		assert.Len(t, host.logs, 3)
	})
}

func TestOverrunsAreReportedByTheHandlersClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		program := compile(t, updating(`src.a; log("done")`), setting("execution_timeout", 10.0))
		var last atomic.Pointer[Overrun]
		program.OnOverrun(func(overruns []Overrun) { last.Store(&overruns[0]) })
		runtime, host := start(t, program)
		handle := waiting(runtime, host)
		program.StretchTimeouts(2)
		assert.NoError(t, handle(19*time.Second, time.Minute))
		assert.Nil(t, last.Load())
		program.StretchTimeouts(1)
		assert.Same(t, ErrTimeout, handle(13*time.Second, time.Minute))
		assert.EqualValues(t, 2, last.Load().Label)
		assert.InDelta(t, 3, last.Load().By.Seconds(), 0.3)
	})
}

func TestRunawayRecursion(t *testing.T) {
	for _, call := range []string{`down()`, `[1].forEach(down)`, `log({toJSON: down})`} {
		runtime, _ := start(t, compile(t, updating(`if (doc.deep) down()`)+"function down() { "+call+" }"))
		var exception *Exception
		require.ErrorAs(t, runtime.Run(mutation(`{"deep":true}`)), &exception)
		assert.Equal(t, "RangeError: Maximum call stack size exceeded", exception.Message)
		assert.Equal(t, maxStackFrames, strings.Count(exception.Stack, "\n"))
		assert.NoError(t, runtime.Run(mutation(`{}`)))
	}
}

func TestRegexpGivesUp(t *testing.T) {
	require.Equal(t, regexpTimeout, regexp2.DefaultMatchTimeout)
	regexp2.DefaultMatchTimeout = 10 * time.Millisecond
	defer func() { regexp2.DefaultMatchTimeout = regexpTimeout }()
	runtime, _ := start(t, compile(t, updating(`/^(a+)+\1$/.test("a".repeat(60) + "!")`)))
	assert.ErrorContains(t, runtime.Run(mutation(`{}`)), "RangeError: match timeout")
}

func TestGoPanicBecomesAnException(t *testing.T) {
	runtime, host := start(t, compile(t, updating(`try { src.k } catch (e) { log("caught") }`)))
	host.before = func() error { panic("boom") }
	var exception *Exception
	require.ErrorAs(t, runtime.Run(mutation(`{}`)), &exception)
	assert.Contains(t, exception.Message, "boom")
	host.before = nil
	assert.NoError(t, runtime.Run(mutation(`{}`)))
	assert.Empty(t, host.logs)
}

func TestBadBytesAreAnException(t *testing.T) {
	code := updating(`if (doc.a.b === "x") return; log(1)`)
	program := compile(t, code)
	fast, _ := start(t, program)
	for _, body := range []string{
		``, `{`, `{"a":{"b":"x`, `{"a":}`, `{"a":1}}`, "{\"a\":\"\xff\"}", "{\"a\":\"\xed\xa0\x80\"}", `{"a":"\u12"}`,
		strings.Repeat(`{"a":`, 100_000) + "1" + strings.Repeat("}", 100_000),
		strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000),
	} {
		assert.False(t, program.Filtered(mutation(body)))
		for _, runtime := range []*Runtime{fast, startPlain(t, code)} {
			var exception *Exception
			require.ErrorAs(t, runtime.Run(mutation(body)), &exception)
			assert.Contains(t, exception.Message, "the document is not valid")
		}
	}
	reader, host := start(t, compile(t, updating(`src.bad`)))
	host.docs["bad"] = stored{`{"a"`, true}
	assert.ErrorContains(t, reader.Run(mutation(`{}`)), `EventingError: The document "bad" is not valid`)
}

func TestUnwritableValues(t *testing.T) {
	runtime, _ := start(t, compile(t, updating(`var a = []; for (var i = 0; i < 1e4; i++) a = [a]; dst.out = a`)))
	assert.ErrorContains(t, runtime.Run(mutation(`{}`)), "nested more than")
}

// Each of these would take minutes if an access scanned all that lies around it.
func TestLargeDocumentsTakeLinearTime(t *testing.T) {
	var wide strings.Builder
	for i := range 100_000 {
		wide.WriteString(`,"k` + strconv.Itoa(i) + `":1`)
	}
	depth := jsonscan.MaxDepth - 2
	deep := strings.Repeat(`{"a":`, depth) + `{"text":"` + strings.Repeat("é", 4<<20) + `"}` + strings.Repeat("}", depth)
	for _, c := range []struct{ body, doc, want string }{
		{`var n = 0; for (var k in doc) n += doc[k]; dst.out = doc; log(n)`, `{"a":0` + wide.String() + `}`, "100000 "},
		{`var n = 0; for (var i = 0; i < 1e5; i++) n += !doc[i]; log(n)`, `{"a":0` + wide.String() + `}`, "100000 "},
		{`for (var d = doc; d.a; ) d = d.a; log(d.text.length)`, deep, "4194304 "},
	} {
		program := withTimeout(compile(t, updating(c.body)), 15*time.Second)
		require.True(t, program.plan.views)
		runtime, host := start(t, program)
		require.NoError(t, runtime.Run(mutation(c.doc)))
		assert.Equal(t, []string{c.want}, host.logs)
	}
}

func FuzzDocument(f *testing.F) {
	g := newGenerator(5)
	for range 20 {
		f.Add(g.document())
	}
	code := updating(`if (doc.type === "x" || doc.a.b > 1) return; log(doc.b); delete doc.n; doc.a.c = doc.list; dst.out = doc; log(doc)`)
	program := compile(f, code)
	fast, _ := start(f, program)
	plain := startPlain(f, code)
	f.Fuzz(func(t *testing.T, body string) {
		change := mutation(body)
		want := observe(t, plain, change)
		require.Equal(t, want, observe(t, fast, change))
		require.NotContains(t, want.Failure, "InternalError")
		if program.Filtered(change) && jsonscan.Valid(body) {
			require.Empty(t, want.Logs)
			require.Empty(t, want.Failure)
		}
	})
}
