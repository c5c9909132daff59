package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/internal/client"
	"millrace/internal/deadletter"
	"millrace/internal/deployment"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
	"millrace/schema"
)

// lettersOf returns a function's dead letters by key, and checks that the store holds no others.
func (w *world) lettersOf(name string) map[string]*deadletter.Letter {
	w.t.Helper()
	stored, letters := w.Deployments.Letters(w.Record(name)), map[string]*deadletter.Letter{}
	require.NoError(w.t, stored.Each(w.Ctx, deadletter.Selector{}, func(l *deadletter.Letter) error {
		letters[string(l.Change.Key)] = l
		return nil
	}))
	count, err := stored.Count(w.Ctx)
	require.NoError(w.t, err)
	require.Len(w.t, letters, count)
	return letters
}

func (w *world) retryLetters(name string, force bool) schema.RetryCounts {
	w.t.Helper()
	counts, err := w.Deployments.RetryDeadLetters(w.Ctx, w.Record(name), deadletter.Selector{}, force)
	require.NoError(w.t, err)
	return counts
}

// hook is a webhook that notes the path of each call.
type hook struct {
	mu    sync.Mutex
	paths []string
	times []time.Time
}

// startHook gives reply the number of calls that a path has had. It returns the binding api.
func startHook(t *testing.T, reply func(out http.ResponseWriter, path string, calls int)) (*hook, func(*schema.Function)) {
	h := &hook{}
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		h.paths, h.times = append(h.paths, r.URL.Path), append(h.times, time.Now())
		h.mu.Unlock()
		reply(out, r.URL.Path, len(h.calls(r.URL.Path)))
	}))
	t.Cleanup(server.Close)
	return h, func(fn *schema.Function) {
		fn.Config.URLs = []schema.URLBinding{{Alias: "api", URL: server.URL, Auth: "no-auth"}}
	}
}

func (h *hook) calls(path string) (times []time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, called := range h.paths {
		if called == path {
			times = append(times, h.times[i])
		}
	}
	return times
}

const hookCode = `function OnUpdate(doc, meta) {
	if (doc.mark) { doc.marked = (doc.marked || 0) + 1; src[meta.id] = doc; }
	try { curl("POST", api, {path: doc.path, params: {token: "hunter" + 2}}); } catch (e) {}
	if (doc.mark) { doc.sent = true; src[meta.id] = doc; }
}`

func TestAWebhookIsRetriedInKeyOrder(t *testing.T) {
	w := start(t)
	h, binding := startHook(t, func(out http.ResponseWriter, path string, calls int) {
		switch {
		case path == "/busy" && calls == 1:
			out.Header().Set("Retry-After", "1")
			out.WriteHeader(http.StatusTooManyRequests)
		case path == "/down", path == "/flaky" && calls < 3:
			out.WriteHeader(http.StatusServiceUnavailable)
		case path == "/cut":
			panic(http.ErrAbortHandler)
		case path == "/missing":
			out.WriteHeader(http.StatusNotFound)
		}
	})
	w.deploy("f", hookCode, binding, setting("fail_on_curl_error", true), setting("retry_count", 2.0), setting("retry_backoff", 50.0))
	for _, path := range []string{"busy", "down", "flaky", "cut", "missing"} {
		w.put(path, fmt.Sprintf(`{"path":%q,"mark":%t}`, path, path == "flaky"))
	}
	w.Until("the busy one has been called", func() bool { return len(h.calls("/busy")) > 0 })
	w.put("busy", `{"path":"later"}`)
	assert.Subset(t, w.Wait("f"), schema.Counters{schema.UpdateSuccess: 4, schema.UpdateFailure: 2, schema.Retries: 7})

	busy, down := h.calls("/busy"), h.calls("/down")
	require.Len(t, busy, 2)
	assert.GreaterOrEqual(t, busy[1].Sub(busy[0]), time.Second)
	assert.True(t, h.calls("/later")[0].After(busy[1]))
	require.Len(t, down, 3)
	assert.GreaterOrEqual(t, down[2].Sub(down[1]), 100*time.Millisecond)
	assert.JSONEq(t, `{"path":"flaky","mark":true,"marked":1,"sent":true}`, w.get(src, "flaky"))
	letters := w.lettersOf("f")
	require.Len(t, letters, 2)
	assert.Equal(t, "CurlError: binding api: the server answered 503", letters["down"].Error)
	assert.Equal(t, 3, letters["down"].Attempts)
	assert.Contains(t, letters["cut"].Error, "binding api: Unable to perform the request")
	assert.NotContains(t, strings.Join(w.Logged("f"), "\n"), "hunter2")
}

func TestALongBackoffHoldsUpNothing(t *testing.T) {
	w := start(t)
	h, binding := startHook(t, func(out http.ResponseWriter, path string, calls int) {
		if strings.HasPrefix(path, "/once") && calls == 1 {
			out.WriteHeader(http.StatusBadGateway)
		}
	})
	// No catch-up may be under way: a waiting event keeps it from ending, and later changes from running.
	w.deploy("f", hookCode, binding, setting("fail_on_curl_error", true), setting("retry_count", 5.0), setting("retry_backoff", 3600e3), setting("on_error", "skip"),
		setting(schema.StreamBoundary, schema.BoundaryFromNow))
	overtaken := neighbours(1, 2)
	for i, key := range []string{overtaken[0], neighbours(2, 1)[0], neighbours(3, 1)[0]} {
		w.put(key, fmt.Sprintf(`{"path":"once%d"}`, i))
		w.Until("it has failed", func() bool { return len(h.calls(fmt.Sprint("/once", i))) == 1 })
	}
	w.put(overtaken[1], `{"path":"fine"}`)
	w.Until("another document has run", func() bool { return len(h.calls("/fine")) == 1 })
	w.pause("f")
	w.resume("f")
	w.Wait("f")
	assert.ElementsMatch(t, []string{"/once0", "/once1", "/once1", "/once2", "/once2", "/fine"}, h.paths)
	assert.Len(t, w.lettersOf("f"), 1, "the checkpoint had to pass one, which is kept")
	assert.Equal(t, schema.RetryCounts{Succeeded: 1}, w.retryLetters("f", false))
}

func TestRetryingDeadLetters(t *testing.T) {
	w := start(t)
	const code = `function OnUpdate(doc, meta) {
		if (doc.back) { doc.steps = ["first"]; src[meta.id] = doc; }
		if (!doc.fine && (doc.never || !dst["mended"])) throw new Error("bad " + meta.id);
		if (doc.back) { doc.steps.push("second"); src[meta.id] = doc; }
		dst[meta.id] = doc;
	}`
	fromNow := setting(schema.StreamBoundary, schema.BoundaryFromNow)
	w.deploy("f", code, fromNow)
	w.put("earlier", `{"back":true}`)
	w.Wait("f")
	w.undeploy("f")
	_, err := w.Deployments.RetryDeadLetters(w.Ctx, w.Record("f"), deadletter.Selector{}, false)
	require.ErrorIs(t, err, deployment.ErrNotRunning)

	w.deploy("f", code, fromNow)
	w.deploy("skips", `function OnUpdate() { throw 1; }`, setting("on_error", "skip"))
	w.fill(400, 1)
	for key, body := range map[string]string{"back": `{"back":true}`, "never": `{"never":true}`, "changed": `{"back":true}`, "gone": `{}`} {
		w.put(key, body)
	}
	w.Wait("f")
	assert.NotZero(t, w.Wait("skips")[schema.UpdateFailure])
	assert.Empty(t, w.lettersOf("skips"))
	w.put("changed", `{"fine":true}`)
	w.remove("gone")
	w.Wait("f")
	before := w.lettersOf("f")
	require.Len(t, before, 405)
	assert.Equal(t, before["doc1"].Group, before["never"].Group)

	require.NoError(t, w.write(dst, store.Write{Key: []byte("mended"), Body: []byte("true")}))
	assert.Equal(t, schema.RetryCounts{Succeeded: 402, Failed: 1, Superseded: 2}, w.retryLetters("f", false))
	for _, key := range []string{"earlier", "back"} {
		assert.JSONEq(t, `{"back":true,"steps":["first","second"]}`, w.get(src, key), key)
	}
	assert.Len(t, w.dump(dst), 404)
	assert.Equal(t, `{"fine":true}`, w.get(dst, "changed"))
	after := w.lettersOf("f")
	require.Len(t, after, 3)
	assert.Equal(t, []any{before["never"].ID, 2, false}, []any{after["never"].ID, after["never"].Attempts, after["never"].Superseded})
	assert.True(t, after["changed"].Superseded && after["gone"].Superseded)

	assert.Equal(t, schema.RetryCounts{Failed: 1, Superseded: 2}, w.retryLetters("f", false))
	assert.Equal(t, schema.RetryCounts{Succeeded: 2, Failed: 1}, w.retryLetters("f", true))
	assert.Equal(t, `{"fine":true}`, w.get(src, "changed"), "the guard holds for a forced retry")
	assert.Equal(t, `{}`, w.get(dst, "gone"))

	w.undeploy("f")
	w.deploy("f", `function OnUpdate() {}`)
	w.Wait("f")
	assert.Empty(t, w.lettersOf("f"), "the event has come again and succeeded")
}

func TestAReplaySettlesDeadLetters(t *testing.T) {
	o := operate(start(t))
	h, binding := startHook(t, func(http.ResponseWriter, string, int) {})
	aware := setting("cursor_aware", true)
	o.deploy("f", `function OnUpdate() { throw new Error("bug"); }`, aware, binding)
	for _, key := range []string{"fine", "calls", "broken"} {
		o.put(key, `{}`)
	}
	o.Wait("f")
	o.mend("f", `function OnUpdate(doc, meta) {
		if (meta.id === "broken" && !doc.later) throw new Error("another");
		if (meta.id === "calls") curl("POST", api, {path: "call"});
	}`, aware, binding)
	o.resume("f")
	o.replay("f", "--since", "start", "--no-curl")
	_, err := client.New(o.url, wire.User, "secret").DropDeadLetters(o.Ctx, "f", wire.DeadLetterSelector{})
	require.True(t, wire.HasCode(err, wire.InvalidRequest), "a drop without a selector: %v", err)
	letters := o.lettersOf("f")
	require.Len(t, letters, 2)
	assert.Contains(t, letters["broken"].Error, "Error: another")
	assert.Contains(t, letters["calls"].Error, "Error: bug", "its call has yet to be made")

	o.put("broken", `{"later":true}`)
	assert.Equal(t, schema.RetryCounts{Succeeded: 1, Superseded: 1}, o.retryLetters("f", false))
	assert.Len(t, h.calls("/call"), 1)
	assert.Equal(t, schema.RetryCounts{Failed: 1}, o.retryLetters("f", true))
}

func TestARetryOutlivesItsWorkerAndAPause(t *testing.T) {
	w := start(t)
	const count = 200
	reached, proceed := make(chan struct{}), make(chan struct{})
	h, binding := startHook(t, func(out http.ResponseWriter, path string, calls int) {
		if calls == 1 {
			out.WriteHeader(http.StatusInternalServerError)
		} else if path == "/0" && calls < 4 {
			reached <- struct{}{}
			<-proceed
		}
	})
	w.fill(count, 1)
	w.deploy("f", `function OnUpdate(doc) { curl("POST", api, {path: "" + doc.n}); }`, binding, setting("fail_on_curl_error", true))
	w.Wait("f")
	record, ended := w.Record("f"), make(chan error)
	go func() {
		_, err := w.Deployments.RetryDeadLetters(w.Ctx, record, deadletter.Selector{}, false)
		ended <- err
	}()
	<-reached
	require.NoError(t, syscall.Kill(w.Progress("f").Workers[0].PID, syscall.SIGKILL))
	proceed <- struct{}{}
	<-reached
	require.NoError(t, w.Functions.Begin(w.Ctx, "f", lifecycle.Pause))
	proceed <- struct{}{}
	if err := <-ended; err != nil {
		require.ErrorIs(t, err, deployment.ErrNotRunning)
	}
	w.Until("it is paused", func() bool { return w.Record("f").State == schema.Paused })
	w.resume("f")
	w.retryLetters("f", false)
	assert.Empty(t, w.lettersOf("f"))
	assert.Len(t, h.calls("/0"), 3, "it failed, was cut short, and succeeded")
	for n := range count {
		require.GreaterOrEqual(t, len(h.calls(fmt.Sprint("/", n))), 2)
	}
}
