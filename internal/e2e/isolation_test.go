package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
	"millrace/internal/lifecycle"
	"millrace/internal/store"
	"millrace/schema"
)

// smallMemory is a memory_limit that is quickly reached. The race detector's own memory is resident too.
func smallMemory() func(*schema.Function) {
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return setting("memory_limit", 512.0)
	}
	return setting("memory_limit", 160.0)
}

// hog is one allocation of 1 GiB.
const hog = `"x".repeat(2**12).repeat(2**18)`

// evaluating runs each document's "run", and mirrors the documents that survive it.
const evaluating = `function OnUpdate(doc, meta) { if (doc.run) eval(doc.run); dst[meta.id] = doc; }`

// survives puts each piece of code in one partition, between innocent documents, and expects it to fail as given.
func (w *world) survives(failures map[string]string, edits ...func(*schema.Function)) {
	w.t.Helper()
	const innocents = 500
	w.fill(innocents, 1)
	keys, want := neighbours(7, 2*len(failures)), map[string]string{}
	for code, failure := range failures {
		w.put(keys[0], fmt.Sprintf(`{"run":%q}`, code))
		w.put(keys[1], `{}`)
		want[keys[0]], keys = failure, keys[2:]
	}
	w.deploy("bystander", `function OnDeploy() {} function OnUpdate() {}`)
	bystander := w.Progress("bystander").Workers[0].PID
	w.deploy("f", evaluating, edits...)

	counters := w.Wait("f")
	assert.EqualValues(w.t, len(want), counters[schema.DeadLetters])
	assert.EqualValues(w.t, innocents+len(want), counters[schema.UpdateSuccess])
	assert.Len(w.t, w.dump(dst), innocents+len(want))
	got := w.lettersOf("f")
	require.Len(w.t, got, len(want))
	for key, failure := range want {
		assert.Regexp(w.t, failure, got[key].Error, w.get(src, key))
	}
	assert.EqualValues(w.t, innocents+2*len(want), w.Wait("bystander")[schema.UpdateSuccess])
	assert.Equal(w.t, bystander, w.Progress("bystander").Workers[0].PID)
}

func TestHangsBecomeDeadLetters(t *testing.T) {
	w := start(t)
	const hung = "ended its worker process: function execution timed out.*execution_timeout"
	w.survives(map[string]string{
		`for (;;);`: "timed out",
		`Array.prototype.indexOf.call({length: 2**50}, 1)`: hung,
		`7n ** 300000000n`: hung,
		`for (;;) try { /^(a+)+$/.test("a".repeat(60) + "!") } catch (e) {}`: "timed out",
	}, setting("execution_timeout", 1.0))
	assert.EqualValues(t, 4, w.Progress("f").Counters[schema.Timeouts])
}

func TestMemoryHogsBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	w := start(t)
	const memory = "ended its worker process: .*MiB of memory.*memory_limit"
	w.survives(map[string]string{
		hog: memory,
		`let s = "x"; for (let i = 0; i < 30; i++) s += s; s.indexOf("y")`:                    memory,
		`const a = []; for (let i = 0; i < 1e5; i++) a.push("x".repeat(100).repeat(100) + i)`: memory,
		`function down() { down() } down()`:                                                   "Maximum call stack size exceeded",
	}, smallMemory())
	assert.Contains(t, strings.Join(w.Logged("f"), "\n"), "the worker process ended: it needed more than")
	assert.Contains(t, strings.Join(w.Progress("f").Warnings, "\n"), "memory_limit")
}

func TestStackOverflowsBecomeDeadLetters(t *testing.T) {
	t.Parallel()
	const overflow = "ended its worker process: a built-in overflowed the stack"
	start(t).survives(map[string]string{
		`JSON.parse("[".repeat(5e6))`:               "SyntaxError",
		`const a = []; a.push(a); a.flat(Infinity)`: overflow,
	}, setting("memory_limit", 2000.0))
}

func TestARetryOrReplayRunsAnEventThatKilledItsWorker(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) { if (!dst.mended) `+hog+`; dst[meta.id] = doc; }`, smallMemory())
	o := operate(w)
	since := o.now("f")
	w.put("a", "1")
	w.Wait("f")
	deaths := func() int { return strings.Count(strings.Join(w.Logged("f"), ""), "the worker process ended") }
	require.Equal(t, 2, deaths())

	assert.Contains(t, o.refused("f", "--since", since, "--dry-run"), "the dry run failed: it needed more than")
	w.retryLetters("f", false)
	assert.Equal(t, 4, deaths())
	o.replay("f", "--since", since)
	assert.Equal(t, 6, deaths())
	assert.Contains(t, w.lettersOf("f")["a"].Error, "memory_limit")

	require.NoError(t, w.write(dst, store.Write{Key: []byte("mended"), Body: []byte("true")}))
	w.retryLetters("f", false)
	assert.Equal(t, "1", w.get(dst, "a"))
	assert.Empty(t, w.lettersOf("f"))
}

func TestMemoryThatNoEventIsToBlameFor(t *testing.T) {
	t.Parallel()
	const count, large = 120, `"x".repeat(1e4).repeat(300)`
	for name, code := range map[string]string{
		"leak":  `(globalThis.kept ??= []).push(` + large + `)`,
		"crowd": `const held = ` + large + `; for (let i = 0; i < 10; i++) dst.missing; return held.length`,
	} {
		t.Run(name, func(t *testing.T) {
			w := start(t)
			w.fill(count, 1)
			w.deploy("f", "function OnUpdate() {"+code+"}", smallMemory())
			assert.Equal(t, schema.Counters{schema.MutationsSent: count, schema.UpdateSuccess: count}, w.Wait("f"))
			assert.Empty(t, w.lettersOf("f"))
			assert.Contains(t, strings.Join(w.Logged("f"), "\n"), "memory_limit")
		})
	}
}

func TestCodeThatKillsBeforeAnyEventFailsTheDeploy(t *testing.T) {
	t.Parallel()
	w := start(t)
	for name, fn := range map[string]schema.Function{
		"OnDeploy: its code ended": define("a", `function OnDeploy() { `+hog+` } function OnUpdate() {}`, smallMemory()),
		"start: its code ended": define("b", `function OnUpdate() {}`, smallMemory(), func(fn *schema.Function) {
			fn.Config.Constants = []schema.ConstantBinding{{Alias: "large", Literal: hog}}
		}),
	} {
		require.NoError(t, w.Functions.Save(w.Ctx, fn))
		w.Move(fn.Name, lifecycle.Deploy, schema.Undeployed)
		assert.Regexp(t, name+".*memory_limit", w.Record(fn.Name).Problem)
	}
}

func TestKillsFromOutsideBlameOnlyAnEventThatKeepsMeetingThem(t *testing.T) {
	t.Parallel()
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) { log("begun"); for (;;); }`)
	w.put("a", "1")
	// It runs among others once, and then alone three times.
	for run := 1; run <= 4; run++ {
		w.Until("the event runs again", func() bool { return strings.Count(strings.Join(w.Logged("f"), ""), "begun") == run })
		require.Empty(t, w.lettersOf("f"))
		w.killWorker("f")
	}
	w.Wait("f")
	assert.Contains(t, w.lettersOf("f")["a"].Error, "3 times while it ran alone")
}

func TestEventsPassMoreEndlessLoopsThanThereAreCPUTokens(t *testing.T) {
	const tokens = 3
	t.Setenv("GOMAXPROCS", fmt.Sprint(tokens-2))
	w := start(t)
	w.deploy("f", `function OnUpdate(doc, meta) { log(meta.id); while (doc.spin); }`)
	w.Wait("f") // A catch-up ends only when its last event has.
	for i := range tokens + 1 {
		w.put(fmt.Sprint("spin", i), `{"spin":true}`)
	}
	w.Until("they all spin", func() bool { return len(w.Logged("f")) == tokens+1 })
	began := time.Now()
	w.fill(100, 1)
	w.Until("the others have run", func() bool { return len(w.Logged("f")) == tokens+1+100 })
	assert.Less(t, time.Since(began), 30*time.Second, "they waited for execution_timeout")
	w.undeploy("f")
}

func TestAWorkerDiesWithItsParent(t *testing.T) {
	shell := clitest.New(t)
	dev := startDev(t, shell.Dir)
	file := filepath.Join(t.TempDir(), "f.json")
	require.NoError(t, os.WriteFile(file, []byte(`{"appname": "f", "appcode": "function OnUpdate() {}",
		"depcfg": {"source_bucket": "in", "metadata_bucket": "meta"}}`), 0o600))
	shell.Run("keyspace", "create", "in", "meta")
	shell.Run("function", "import", file)
	shell.Run("function", "deploy", "f")
	workers, err := (&process.Process{Pid: int32(dev.Pid)}).Children()
	require.NoError(t, err)
	require.Len(t, workers, 1)

	require.NoError(t, dev.Kill())
	assert.Eventually(t, func() bool {
		status, err := workers[0].Status()
		return err != nil || slices.Contains(status, process.Zombie)
	}, 2*time.Second, 10*time.Millisecond, "a lapsed lease would take longer")
}
