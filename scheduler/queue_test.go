package scheduler

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/schema"
)

// take asks as a worker does, and returns what came and how long that took.
func take(q *queue, worker string, limit int) (ids []byte, waited time.Duration) {
	began, answer := time.Now(), make(chan []byte, 1)
	q.ask(schema.TimerRequest{Worker: worker, Max: limit}, func(ids []byte, _ int) { answer <- ids })
	return <-answer, time.Since(began)
}

func in(d time.Duration) int64 { return time.Now().Add(d).UnixMilli() }

func TestATimerIsOfferedWhenDueAndAgainUntilItGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		soon, moved, far := numbered(1), numbered(2), numbered(3)
		q.set(soon, in(300*time.Millisecond), false)
		q.set(moved, in(100*time.Millisecond), false)
		q.set(moved, in(time.Hour), false)
		q.set(far, in(10*365*24*time.Hour), false)
		ids, waited := take(&q, "w", 10)
		assert.Equal(t, soon[:], ids)
		assert.Equal(t, 300*time.Millisecond, waited)

		time.Sleep(offerAgain - time.Millisecond)
		ids, waited = take(&q, "w", 10)
		assert.Equal(t, soon[:], ids)
		assert.Positive(t, waited)
		q.remove(soon)
		ids, waited = take(&q, "w", 10)
		assert.Empty(t, ids)
		assert.Equal(t, patience, waited)

		time.AfterFunc(7*time.Millisecond, func() { q.set(moved, in(-time.Hour), false) })
		ids, waited = take(&q, "w", 10)
		assert.Equal(t, moved[:], ids)
		assert.Equal(t, 7*time.Millisecond, waited)
	})
}

func TestThirtyDaysOfOverdueTimersComeOldestFirstAndOnlyAsAsked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		const minutes = 30 * 24 * 60
		for n := range minutes {
			q.set(numbered(n), in(time.Duration(n+1)*time.Minute), false)
		}
		time.Sleep(minutes * time.Minute)
		for n := range 100 {
			ids, waited := take(&q, "w", 1)
			assert.Equal(t, numbered(n), schema.TimerID(ids))
			assert.Zero(t, waited)
		}
	})
}

func TestAWorkerThatLeavesGetsNoTimers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		q.ask(schema.TimerRequest{Worker: "gone", Max: 1}, func([]byte, int) { t.Error("it was answered") })
		take(&q, "gone", 0)
		q.set(numbered(1), in(0), false)
		ids, waited := take(&q, "next", 1)
		assert.NotEmpty(t, ids)
		assert.Zero(t, waited)
	})
}

func TestEachDeploymentHasOneScheduler(t *testing.T) {
	all, shares := []string{"a", "b", "c"}, map[string]int{}
	for n := range 300 {
		deployment := fmt.Sprint("d", n)
		for _, self := range all {
			if (share{self, all}).includes(deployment) {
				shares[self]++
				assert.True(t, self == "c" || share{self, all[:2]}.includes(deployment), "only the share of one that leaves moves")
			}
		}
	}
	assert.Equal(t, 300, shares["a"]+shares["b"]+shares["c"])
	assert.Greater(t, min(shares["a"], shares["b"], shares["c"]), 60)
}

func TestEveryWorkerIsOfferedATimerThatStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		var workers sync.WaitGroup
		q.set(numbered(1), in(time.Second), true)
		end := time.Now().Add(10 * time.Minute)
		for _, worker := range []string{"a", "b", "c"} {
			time.Sleep(300 * time.Millisecond)
			workers.Go(func() {
				offers := 0
				for time.Now().Before(end) {
					ids, _ := take(&q, worker, 1)
					offers += len(ids) / len(schema.TimerID{})
				}
				assert.Greater(t, offers, 20, worker)
			})
		}
		workers.Wait()
	})
}

func TestAFollowerForgetsADeploymentWhoseWorkerHasLeft(t *testing.T) {
	f := &follower{queues: map[string]*queue{}}
	request, err := schema.EncodeRecord(schema.TimerRequest{Worker: "w"})
	require.NoError(t, err)
	f.answer(&nats.Msg{Subject: "timers.d", Data: request})
	assert.Empty(t, f.queues)
}

func TestAFollowerReadsAgainOnlyWhenItGainsTimers(t *testing.T) {
	two, three := share{"a", []string{"a", "b"}}, share{"a", []string{"a", "b", "c"}}
	f := &follower{share: two, queues: map[string]*queue{}}
	kept := 0
	for i := range 100 {
		f.Set(fmt.Append(nil, i), schema.TimerID{}, 1, false)
	}
	require.True(t, f.adopt(three))
	for deployment, q := range f.queues {
		if assert.Equal(t, three.includes(deployment), q != nil); q != nil {
			kept += q.timers.Len()
		}
	}
	assert.InDelta(t, 33, kept, 15)
	assert.False(t, f.adopt(two))
}
