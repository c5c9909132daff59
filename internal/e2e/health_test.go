package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api"
	"millrace/internal/catalog"
	"millrace/internal/cli"
	"millrace/internal/eventlog"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
	"millrace/internal/store/couchbase"
	"millrace/internal/tasks"
	"millrace/internal/trouble"
	"millrace/producer"
	"millrace/schema"
)

// onCall is a world as an operator sees it.
type onCall struct {
	*world
	server *httptest.Server
}

func startOnCall(t *testing.T) onCall {
	t.Parallel()
	w := start(t)
	server := httptest.NewServer(api.New(api.Options{Catalog: w.Catalog, Store: w.Store, Deployments: w.Deployments,
		Password: "secret", Logger: slog.New(slog.DiscardHandler)}))
	t.Cleanup(server.Close)
	return onCall{w, server}
}

func (o onCall) command(args ...string) (output string, exit int) {
	var out bytes.Buffer
	environment := map[string]string{"MILLRACE_URL": o.server.URL, "MILLRACE_PASSWORD": "secret"}
	exit = cli.Run(o.Ctx, args, cli.Process{Stdout: &out, Stderr: &out, Getenv: func(name string) string { return environment[name] }})
	return out.String(), exit
}

func (o onCall) says(exit int, want string, args ...string) {
	o.t.Helper()
	output, got := o.command(args...)
	assert.Contains(o.t, output, want)
	assert.Equal(o.t, exit, got, output)
}

func (o onCall) readyz(password string) string {
	request, answer := httptest.NewRequest(http.MethodGet, "/readyz", nil), httptest.NewRecorder()
	request.SetBasicAuth("admin", password)
	o.server.Config.Handler.ServeHTTP(answer, request)
	return fmt.Sprint(answer.Code, " ", answer.Body)
}

func (o onCall) awaitReady() {
	o.t.Helper()
	o.Until("/readyz is 200", func() bool { return o.readyz("") == "200 ok\n" })
}

func (w *world) awaitProblem(name, want string) {
	w.t.Helper()
	record := w.Record(name)
	require.EventuallyWithT(w.t, func(t *assert.CollectT) {
		assert.Contains(t, strings.Join(w.Deployments.Diagnose(record).Problems(), "\n"), want)
	}, patience, 10*time.Millisecond)
}

// during runs something in the background until stop is called.
func (w *world) during(run func(context.Context)) (stop func()) {
	var running tasks.Set[int]
	running.Ensure(w.Ctx, 0, "", run)
	w.t.Cleanup(running.Stop)
	return running.Stop
}

func TestEveryViewNamesTheSameStall(t *testing.T) {
	o := startOnCall(t)
	o.deploy("f", `function OnUpdate(doc, meta) { if (doc.bad) throw new Error("bad"); dst[meta.id] = doc; }`)
	o.says(0, "All is well.", "doctor")
	o.put("bad", `{"bad":true}`)
	o.Wait("f")
	o.says(0, "function f: dead letters waiting: 1", "doctor")
	stats, _ := o.command("function", "stats", "f")
	assert.Regexp(t, `dead_letters_waiting +1\nreplay_from +20`, stats)

	require.NoError(t, o.Functions.Save(o.Ctx, define("broken", `function OnDeploy() { throw new Error("not today"); } function OnUpdate() {}`)))
	o.Move("broken", lifecycle.Deploy, schema.Undeployed)
	o.says(0, "not today", "function", "list")
	o.Until("the diagnosis has it", func() bool { return o.Deployments.DiagnoseAll() != nil })
	o.says(1, "not today", "doctor")
	assert.Equal(t, "200 ok\n", o.readyz(""))
	o.says(0, "", "function", "delete", "broken")

	o.Sandbox.Disconnect(dst.Bucket)
	o.put("k", `{}`)
	stall := fmt.Sprintf("lane %d: reaching %s: store is unavailable", partitionOf("k")%schema.DefaultLanes, dst)
	o.awaitProblem("f", stall)
	o.Until("/readyz is 503", func() bool { return o.readyz("") == "503 not ready\n" })
	assert.Equal(t, "503 not ready\n", o.readyz("wrong"))
	assert.Contains(t, o.readyz("secret"), "503 not ready\nfunction f: "+stall)
	o.says(0, stall, "function", "list")
	o.says(0, stall, "function", "stats", "f")
	o.says(1, "f is held up: "+stall, "function", "wait", "f", "--timeout", "3s")
	output, exit := o.command("doctor", "--json")
	var checkup schema.Checkup
	require.NoError(t, json.NewDecoder(strings.NewReader(output)).Decode(&checkup), output)
	assert.Equal(t, 1, exit)
	assert.Contains(t, checkup.Checks, schema.Check{Subject: "store couchbase://" + o.Sandbox.KVAddr()})
	assert.Contains(t, checkup.Checks, schema.Check{Subject: "function f (deployed)"})
	assert.Contains(t, checkup.Checks, schema.Check{Subject: "JetStream", OK: true})
	o.Sandbox.Restore(dst.Bucket)
	o.awaitReady()

	o.Consumer.Stop()
	require.NoError(t, o.JetStream.DeleteKeyValue(o.Ctx, "millrace_heartbeats"))
	o.awaitProblem("f", "JetStream is not storing and delivering heartbeats")
	o.JetStream.Conn().Close()
	assert.Contains(t, o.readyz("secret"), "503 not ready\nNATS is unreachable")
	o.says(1, "NATS is unreachable", "function", "list")
	o.says(1, "NATS is unreachable", "doctor")
	o.server.Close()
	o.says(1, "Start a server", "doctor")
	o.says(1, `"subject": "server"`, "doctor", "--json")
}

func TestTheProducerSaysWhyItCannotFeed(t *testing.T) {
	o := startOnCall(t)
	o.deploy("f", mirrorCode)
	o.Producer.Stop()
	o.put("k", `{}`)
	wrong := couchbase.Open([]couchbase.Cluster{{URL: "couchbase://" + o.Sandbox.KVAddr(), User: "admin", Password: "wrong"}})
	defer wrong.Close() //nolint:errcheck // It never connected.
	stop := o.during((&producer.Producer{JetStream: o.JetStream, Catalog: o.Catalog, Store: wrong, Logger: slog.New(slog.DiscardHandler)}).Run)
	o.deploy("backfill", `function OnUpdate() {}`)
	o.awaitProblem("f", store.ErrSignIn.Error())
	o.awaitProblem("backfill", "lanes 0-15: the producer cannot serve a catch-up")
	o.Producer.Start()
	o.awaitReady()
	stop()
	o.Wait("backfill")

	o.dropScope(src.Bucket, src.Scope)
	o.awaitProblem("f", "the producer cannot feed the log: app.data.in: scope or collection does not exist")
	require.NoError(t, o.Store.CreateKeyspace(o.Ctx, src))
	o.awaitReady()

	require.NoError(t, eventlog.Lane(o.JetStream, *o.Record("f").Deployment.Log, 3).Delete(o.Ctx))
	o.put(neighbours(3, 1)[0], `{}`)
	o.awaitProblem("f", "the producer cannot feed the log: open stream")
	o.awaitProblem("f", "lane 3: open stream")
}

func TestAnUndeploySaysWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.deploy("f", `function OnUpdate() { createTimer(ring, new Date(), "r", {}); } function ring() {}`)
	w.pause("f")
	w.Sandbox.Hang("meta")
	require.NoError(t, w.Functions.Begin(w.Ctx, "f", lifecycle.Undeploy))
	w.awaitProblem("f", "undeploying: ")
	w.Sandbox.Restore("meta")
	w.Until("it is undeployed", func() bool { return w.Record("f").State == schema.Undeployed })
}

func TestASilentFeedIsDialledAgain(t *testing.T) {
	o := startOnCall(t)
	o.deploy("f", mirrorCode)
	o.Wait("f")
	o.Sandbox.SilenceDCP(src.Bucket)
	o.put("k", `{"v":1}`)
	o.Until("the change arrives", func() bool { return o.get(dst, "k") != "" })
	o.Until("the source answers", func() bool { return o.Deployments.Wait(o.Ctx, o.Record("f")) == nil })
	o.awaitReady()
}

func TestASourceThatDoesNotReplicateIsNamed(t *testing.T) {
	o := startOnCall(t)
	o.deploy("f", mirrorCode)
	o.Wait("f")
	o.Sandbox.HoldPersistence(src.Bucket)
	o.put(neighbours(2, 1)[0], `{}`)
	require.NoError(t, o.Functions.Save(o.Ctx, define("new", mirrorCode, setting(schema.StreamBoundary, "from_now"))))
	o.Move("new", lifecycle.Deploy, schema.Deploying)
	const cause = "wait for app.data.in to replicate: store is unavailable: it has not replicated"
	o.awaitProblem("f", "lane 2: checkpoint: "+cause)
	o.awaitProblem("new", "deploying: "+cause)
	o.Sandbox.ReleasePersistence(src.Bucket)
	o.Wait("new")
	o.awaitReady()
}

func TestStallsThatNobodyReports(t *testing.T) {
	o := startOnCall(t)
	o.Deployments.SetStallAfter(time.Second)
	o.deploy("f", mirrorCode)
	o.Wait("f")
	o.Producer.Stop()
	// A producer that is alive and does nothing.
	stop := o.during(trouble.NewBoard(o.Catalog, schema.Producer).Run)
	o.put(neighbours(5, 1)[0], `{}`)
	o.awaitProblem("f", "lane 5: no progress for over 1s: the source has changes that the producer has not put in the log")
	stop()
	o.Consumer.Stop()
	o.awaitProblem("f", "no producer is running")
	o.awaitProblem("f", "no consumer is running")

	// And likewise a consumer, and then its worker, which takes one lane.
	o.Producer.Start()
	stopConsumer := o.during(trouble.NewBoard(o.Catalog, schema.Consumer).Run)
	o.awaitProblem("f", "no worker is running")
	id := o.Record("f").Deployment.ID
	own := func(lane int) {
		_, err := o.Catalog.Lanes.Modify(o.Ctx, catalog.LaneKey(id, lane), func(record *schema.LaneRecord, _ bool) error {
			record.Owner = "idler"
			return nil
		})
		require.NoError(t, err)
	}
	own(5)
	stop = o.during(func(ctx context.Context) {
		for tasks.Sleep(ctx, 100*time.Millisecond) == nil {
			_ = o.Catalog.Heartbeats.Put(ctx, catalog.WorkerKey(id, "idler"), schema.Heartbeat{Deployment: id, Worker: "idler"})
		}
	})
	o.awaitProblem("f", "lanes 0-4, 6-15: held by no worker")
	for lane := range schema.DefaultLanes {
		own(lane)
	}
	o.awaitProblem("f", "lane 5: no progress for over 1s: the worker has changes to read")
	stop()
	stopConsumer()
	require.NoError(t, o.Catalog.Heartbeats.DeleteAll(o.Ctx, catalog.All))
	o.Consumer.Start()
	o.Wait("f")
	o.awaitReady()
}

func TestAStuckHandlerAndADyingWorkerAreNamed(t *testing.T) {
	o := startOnCall(t)
	o.Deployments.SetStallAfter(time.Second)
	o.deploy("f", `function OnUpdate(doc, meta) { log(dst[meta.id]); }`, setting("execution_timeout", 1.0))
	o.Wait("f")
	o.Sandbox.Hang(dst.Bucket)
	key := neighbours(7, 1)[0]
	o.put(key, `{}`)
	o.awaitProblem("f", `lane 7: a handler is still running on document "`+key+`"`)
	o.Sandbox.Restore(dst.Bucket)
	o.Wait("f")
	o.awaitReady()

	for range 6 {
		o.killOnly("f")
	}
	o.awaitProblem("f", "its worker keeps dying; last time, the worker process ended: signal: killed")
	o.awaitReady()
}

func TestSlowIsNotStalled(t *testing.T) {
	const stallAfter = 3 * time.Second
	o := startOnCall(t)
	answer := make(chan struct{})
	slow := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-answer }))
	defer slow.Close()
	defer close(answer)
	calling := func(fn *schema.Function) {
		fn.Config.URLs = []schema.URLBinding{{Alias: "slow", URL: slow.URL}}
	}
	const call = `function OnUpdate() { curl("GET", slow, {}); }`
	other := schema.NewKeyspace(src.Bucket, src.Scope, "other")
	require.NoError(t, o.Store.CreateKeyspace(o.Ctx, other))
	o.deploy("idle", mirrorCode)
	o.deploy("paused", `function OnUpdate() {}`)
	o.deploy("slow", call, calling)
	o.deploy("retrying", `function OnUpdate() { throw new Error("later"); }`, setting("retry_count", 1.0), setting("retry_backoff", 60_000.0))
	o.pause("paused")
	o.fill(64, 1)
	o.deploy("backfilling", call, calling)
	o.Wait("idle")
	require.NoError(t, o.write(other, store.Write{Key: []byte("k"), Body: []byte(`{}`)}))

	o.Deployments.SetStallAfter(stallAfter)
	for began := time.Now(); time.Since(began) < 2*stallAfter+time.Second; time.Sleep(50 * time.Millisecond) {
		require.Equal(t, "200 ok\n", o.readyz("secret"))
	}
}
