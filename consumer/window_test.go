package consumer

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"millrace/internal/eventlog"
	"millrace/schema"
)

var collection = &schema.Collection{}

// driver plays the reader and the executors of one window, in any order.
type driver struct {
	t       *testing.T
	random  *rand.Rand
	window  *window
	offered bool
	batches [][]*task

	seqs   []uint64
	stream []*schema.Change
	// places has the message that carried each change, and ran those whose handler ran.
	places map[*schema.Change]uint64
	ran    []*schema.Change
}

func newDriver(t *testing.T, seed uint64, partitions int) *driver {
	d := &driver{t: t, random: rand.New(rand.NewPCG(seed, 0)), seqs: make([]uint64, partitions), places: map[*schema.Change]uint64{}}
	d.window = newWindow(make([]schema.Position, partitions), schema.Place{}, func(*window) {
		require.False(t, d.offered, "offered twice")
		d.offered = true
	})
	return d
}

func (d *driver) admit(slot int, keys ...string) {
	frame, work := &schema.Frame{Changes: make([]schema.Change, len(keys))}, &frameWork{slot: slot}
	seq := d.window.last.Seq + 1
	for i, key := range keys {
		d.seqs[slot]++
		at := d.seqs[slot]
		change := &frame.Changes[i]
		*change = schema.Change{Key: fmt.Append(nil, slot, key), Collection: collection, Partition: uint16(slot), Seq: at, SnapStart: at - 1, SnapEnd: at}
		work.tasks, d.stream, d.places[change] = append(work.tasks, task{change: change}), append(d.stream, change), seq
	}
	work.to = schema.PositionAt(0, d.seqs[slot])
	d.window.admit(eventlog.Delivery{Frame: frame, Seq: seq, Place: schema.Place{Seq: seq}}, work)
}

// step takes a batch or finishes one, and reports whether there was anything to do.
func (d *driver) step() bool {
	if d.offered && (len(d.batches) == 0 || d.random.IntN(2) == 0) {
		d.offered = false
		batch := d.window.take(make([]*task, 0, 1+d.random.IntN(3)))
		d.batches = append(d.batches, batch)
		running := map[string]bool{}
		for _, t := range slices.Concat(d.batches...) {
			require.False(d.t, running[string(t.change.Key)], "two changes of %s at once", t.change.Key)
			running[string(t.change.Key)] = true
		}
		return true
	}
	if len(d.batches) == 0 {
		return false
	}
	i := d.random.IntN(len(d.batches))
	batch := d.batches[i]
	d.batches = slices.Delete(d.batches, i, i+1)
	for _, t := range batch[:min(len(batch), 1+d.random.IntN(3))] {
		t.outcome, d.ran = succeeded, append(d.ran, t.change)
	}
	d.window.finish(batch)
	return true
}

// checkPrefix holds at every moment: no checkpoint passes a change that neither ran nor was replaced.
func (d *driver) checkPrefix() progress {
	p := d.window.progress()
	for i, change := range d.stream {
		passed := change.Seq <= p.positions[change.Partition].Seq
		replaced := slices.ContainsFunc(d.stream[i+1:], func(later *schema.Change) bool { return string(later.Key) == string(change.Key) })
		require.True(d.t, !passed || replaced || slices.Contains(d.ran, change), "passed %s@%d", change.Key, change.Seq)
		require.True(d.t, passed || d.places[change] > p.read.Seq, "the hint passed %s@%d", change.Key, change.Seq)
	}
	return p
}

func TestWindowKeepsOrderAndStopsOnAPrefix(t *testing.T) {
	for seed := range uint64(300) {
		d := newDriver(t, seed, 3)
		for range 60 {
			if d.random.IntN(3) == 0 {
				keys := make([]string, d.random.IntN(4))
				for i := range keys {
					keys[i] = fmt.Sprint("k", d.random.IntN(5))
				}
				d.admit(d.random.IntN(3), keys...)
			} else {
				d.step()
			}
			d.checkPrefix()
		}
		// With its context over, each of these begins and returns; the steps then do the work.
		over, cancel := context.WithCancel(t.Context())
		cancel()
		end := d.window.runOut
		if seed%2 == 0 {
			end = d.window.stop
		}
		_ = end(over)
		for d.step() {
		}
		require.NoError(t, end(over), "seed %d", seed)

		p := d.checkPrefix()
		last := map[string]uint64{}
		for _, change := range d.ran {
			require.Greater(t, change.Seq, last[string(change.Key)], "seed %d: out of order", seed)
			require.LessOrEqual(t, change.Seq, p.positions[change.Partition].Seq, "seed %d: would run again", seed)
			last[string(change.Key)] = change.Seq
		}
		require.EqualValues(t, len(d.ran), p.tally.byOp[schema.Mutation][succeeded], "seed %d", seed)
	}
}

func TestAFailedChangeKeepsItsPlaceWhileItWaits(t *testing.T) {
	d := newDriver(t, 0, 1)
	d.admit(0, "bad")
	d.offered = false
	failed := d.window.take(make([]*task, 0, 1))
	failed[0].setback = &setback{resting: true, wait: time.Hour}
	d.window.finish(failed)
	d.admit(0, "bad", "other")
	for d.step() {
	}
	require.Equal(t, d.stream[2:], d.ran)
	require.Zero(t, d.window.progress().positions[0].Seq)

	d.window.wake(failed[0])
	for d.step() {
	}
	require.Equal(t, []*schema.Change{d.stream[2], d.stream[0], d.stream[1]}, d.ran)
}

func TestAnErrandTakesItsTurnAndMovesNoPosition(t *testing.T) {
	for seed := range uint64(300) {
		d := newDriver(t, seed, 1)
		d.admit(0, "a", "b")
		old := &schema.Change{Key: []byte("0a"), Collection: collection, Seq: 1000}
		skipped := &schema.Change{Key: []byte("0b"), Collection: collection}
		e := d.window.reserve([]task{{change: old, repeat: true}, {change: skipped, repeat: true}})
		d.admit(0, "a", "b", "c")
		for range d.random.IntN(8) {
			d.step()
		}
		require.NotContains(t, d.ran, old)
		over, cancel := context.WithCancel(t.Context())
		cancel()
		steps := []func(){func() { d.window.release([]outcome{pending, superseded}) }, func() { d.step() }, func() { d.step() }}
		if seed%2 == 0 {
			steps = append(steps, func() { _ = d.window.stop(over) })
		}
		for _, i := range d.random.Perm(len(steps)) {
			steps[i]()
		}
		for d.step() {
		}
		require.NoError(t, d.window.stop(over), "seed %d", seed)

		require.NotContains(t, d.ran, skipped)
		reached := d.checkPrefix().positions[0].Seq
		require.LessOrEqual(t, reached, uint64(5))
		for _, change := range d.ran {
			require.True(t, change == old || change.Seq <= reached, "seed %d: would run again", seed)
		}
		if at := slices.Index(d.ran, old); seed%2 == 1 {
			require.Zero(t, e.left)
			require.True(t, slices.Index(d.ran, d.stream[0]) < at && at < slices.Index(d.ran, d.stream[2]), "seed %d", seed)
		}
	}
}

func TestOnlyTheNewestOfTheWaitingVersionsRuns(t *testing.T) {
	d := newDriver(t, 0, 1)
	for range 5 {
		d.admit(0, "hot")
	}
	for d.step() {
	}
	require.Equal(t, d.stream[4:], d.ran)
}
