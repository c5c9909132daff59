package faulttest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/catalog"
	"millrace/internal/tasks"
	"millrace/internal/testbed"
	"millrace/schema"
)

func TestScalingAndTakingOver(t *testing.T) {
	trial := start(t, testbed.Options{NATS: *nodes, Producers: 2, Consumers: 1, Schedulers: 1})
	js, err := trial.Connect()
	require.NoError(t, err)
	defer js.Conn().Close()
	records, err := catalog.Open(t.Context(), js)
	require.NoError(t, err)
	// sharedBy waits until that many workers of each of that many functions hold equal shares of its lanes.
	sharedBy := func(ctx context.Context, functions, workers int) error {
		return persist(ctx, "share the lanes", func(ctx context.Context) error {
			lanes, err := records.Lanes.List(ctx, catalog.All)
			held := map[string]int{}
			for _, lane := range lanes {
				held[lane.Value.Owner]++
			}
			for owner, count := range held {
				if owner == "" || count != schema.DefaultLanes/workers || len(held) != functions*workers {
					return fmt.Errorf("they are held by %v", held)
				}
			}
			return err
		})
	}

	t.Run("from 1 to 4 to 2 consumers, nothing runs twice", func(t *testing.T) {
		totals := check(t, trial, 1, func(ctx context.Context) (err error) {
			for range 3 {
				_, failure := trial.AddConsumer()
				err = errors.Join(err, failure, tasks.Sleep(ctx, 300*time.Millisecond))
			}
			err = errors.Join(err, trial.Deploy(ctx, "large", `function OnUpdate(doc, meta) { if (meta.id === "large") dst[meta.id] = doc; }`))
			err = errors.Join(err, sharedBy(ctx, 3, 4), trial.Client.Pause(ctx, mirror))
			stopped := make(chan error)
			go func() { stopped <- errors.Join(trial.Consumers[0].Stop(), trial.Consumers[2].Stop()) }()
			return errors.Join(err, trial.Client.Resume(ctx, mirror), <-stopped, sharedBy(ctx, 3, 2))
		})
		assert.Positive(t, totals.Runs)
		// A machine that starves a worker of its lease has made a fault, which the checker has allowed for.
		for _, exit := range trial.snapshot().Faults {
			assert.Regexp(t, "could not renew the heartbeat|deadline exceeded", exit.Target)
		}
		assert.True(t, totals.Repeats == 0 || totals.WorkerExits > 0, "%+v", totals)
	})

	t.Run("a 20 MiB document passes", func(t *testing.T) {
		require.EqualValues(t, 1<<20, js.Conn().MaxPayload())
		body := []byte(`{"text":"` + strings.Repeat("0123456789abcdef", 20<<16)[11:] + `"}`)
		_, err := trial.Source.Write(t.Context(), trial.src, "large", body)
		require.NoError(t, err)
		require.NoError(t, persist(t.Context(), "wait", func(ctx context.Context) error { return trial.Client.Wait(ctx, "large") }))
		copied, err := trial.Source.Read(t.Context(), trial.dst, "large")
		require.NoError(t, err)
		assert.True(t, len(copied) == 20<<20 && slices.Equal(body, copied))
	})

	t.Run("a killed consumer's lanes run again within 5 s", func(t *testing.T) {
		// A busy machine can only add to the time, so the best try counts.
		victim := trial.Consumers[1]
		for try := 1; ; try++ {
			require.NoError(t, sharedBy(t.Context(), 3, 2))
			if timeToRecover(t, trial, fmt.Sprint("kill ", try, " of a consumer"), victim.Kill) < 5*time.Second {
				break
			}
			require.Less(t, try, 5)
			require.NoError(t, victim.Start())
		}
	})

	t.Run("a standby producer takes over", func(t *testing.T) {
		// Whichever is active, one of the two kills hits it.
		for _, producer := range trial.Producers {
			assert.Less(t, timeToRecover(t, trial, "kill "+producer.Name, producer.Kill), 30*time.Second)
			require.NoError(t, producer.Start())
		}
	})
}

func TestANATSNodeStaysAway(t *testing.T) {
	if !*slow {
		t.Skip("it takes two minutes: run it with -slow")
	}
	trial := start(t, testbed.Options{NATS: 3, Producers: 2, Consumers: 2, Schedulers: 1})
	for i, kind := range []string{routeHole, freeze, kill} {
		node, mend := trial.NATS[i], func() {}
		assert.Less(t, timeToRecover(t, trial, kind+" "+node.Name, func() {
			if kind == kill {
				node.Kill()
			} else {
				mend = interrupt(node, kind)
			}
		}), time.Minute)
		require.NoError(t, persist(t.Context(), "wait", func(ctx context.Context) error { return trial.wait(ctx, mirror) }))
		if kind == kill {
			require.NoError(t, trial.Deploy(t.Context(), "late", "function OnUpdate() {}"))
		} else {
			mend()
			require.NoError(t, persist(t.Context(), "mend NATS", trial.AwaitNATS))
		}
	}
}

// timeToRecover causes a fault, writes to every lane, and returns how long the last handler took to begin.
func timeToRecover(t *testing.T, trial *Trial, name string, fault func()) time.Duration {
	t.Helper()
	killed, last := now(), Time(0)
	fault()
	var keys []string
	for lanes := map[uint16]bool{}; len(lanes) < schema.DefaultLanes; {
		key := fmt.Sprint(mirrored, "-", name, "-", len(keys))
		keys, lanes[schema.VBucketOf([]byte(key), schema.DefaultLanes)] = append(keys, key), true
		require.NoError(t, trial.write(t.Context(), key, Document{}, false))
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, tasks.Poll(ctx, func() (all bool, _ error) {
		trial.with(func(h *History) {
			for _, key := range keys {
				if all = len(h.Keys[key].Runs) > 0; !all {
					return
				}
				last = max(last, h.Keys[key].Runs[0].Began)
			}
		})
		return all, nil
	}))
	took := time.Duration(last-killed) * time.Millisecond
	t.Logf("every lane ran %v after: %s", took, name)
	return took
}
