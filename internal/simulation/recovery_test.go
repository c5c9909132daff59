package simulation

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestChangeWhoseFrameAPowerCutLosesRuns(t *testing.T) {
	s := deployed(t, mirror)
	s.put("A")
	s.run(reading)
	require.EqualValues(t, 1, s.log.last())
	s.cutPower(0)
	s.requireEnd("A@1")
}

func TestCatchUpWhoseRequestAPowerCutLosesIsServed(t *testing.T) {
	s := newScript(t, mirror, false)
	s.put("A")
	s.run(catchingUp, replicating)
	s.record.unsynced = s.record.unsynced[:1]
	s.cutPower(0)
	s.run(replicating)
	s.requireRan("A@1")
	s.requireEnd("A@1")
}

func TestCatchUpRejoinsTheLogWhereItReallyEnded(t *testing.T) {
	s := newScript(t, mirror, false)
	s.put("A")
	s.runUntil(func() bool { return s.live != nil && s.record.get().catchUp.id != 0 }, catchingUp)
	// The catch-up takes seqno 1 for its end, and has not yet opened its stream.
	for range 4 {
		require.True(t, s.stepOne(only(catchingUp)))
	}
	require.Contains(t, s.trace.String(), "to 1\n")
	for _, key := range []string{"A", "B", "A"} {
		s.put(key)
		s.run(catchingUp)
	}
	s.requireEnd("B@3 A@4")
}

func TestFunctionBelowTheFloorCatchesUp(t *testing.T) {
	s := deployed(t, mirror)
	s.pause()
	s.run()
	s.put("A")
	s.emptyLog()
	s.requireEnd("A@1")
}

// crashBetweenWriteBacks leaves A@1 and A@2*.
func crashBetweenWriteBacks(t *testing.T) *script {
	s := deployed(t, enrichTwice)
	s.put("A")
	s.runUntil(s.written(2))
	s.crashWorker()
	return s
}

// republishInOneFrame makes the log hold all that follows seq in one frame, of two snapshots.
func (s *script) republishInOneFrame(seq uint64) {
	s.snapshotEnds = []uint64{seq + 1}
	s.cutPower(seq)
	s.run(publishing)
	s.run()
	require.Equal(s.t, seq+1, s.log.last())
}

func TestOwnWriteDoesNotReplaceItsOriginInAFrame(t *testing.T) {
	s := crashBetweenWriteBacks(t)
	s.republishInOneFrame(0)
	s.requireEnd("A@1 A@1")
}

func TestRetryAfterACrashBetweenWriteBacksMakesBoth(t *testing.T) {
	s := crashBetweenWriteBacks(t)
	s.requireEnd("A@1 A@1")
	require.Equal(t, "A@4*", s.source.current("A").String())
}

func TestOwnWriteRunsForTheOriginThatItHides(t *testing.T) {
	s := crashBetweenWriteBacks(t)
	s.emptyLog()
	s.requireEnd("A@1 A@2*")
}

// crashAfterNewerVersion leaves A@1 and A@2 handled, each in its own snapshot, and neither checkpointed.
func crashAfterNewerVersion(t *testing.T, h *handler) *script {
	s := deployed(t, h)
	s.put("A")
	s.runUntil(func() bool { return len(s.ran) == 1 }, checkpointing)
	s.put("A")
	s.run(checkpointing)
	s.requireRan("A@1 A@2")
	s.crashWorker()
	return s
}

// redeliverFirst runs the first change that a new worker reads, before it has seen the next.
func (s *script) redeliverFirst() {
	s.startWorker()
	taken := s.trace.Len()
	s.runUntil(func() bool { return s.tracedSince(taken, "take up to") })
	s.run(reading)
}

func TestRedeliveredVersionDoesNotOverwriteANewerOnesWriteBack(t *testing.T) {
	s := crashAfterNewerVersion(t, enrich)
	s.redeliverFirst()
	s.requireRan("A@1 A@2 A@1")
	require.Equal(t, "A@3*", s.source.current("A").String())
	s.requireEnd("A@1 A@2 A@1 A@2")
}

func TestOwnTombstoneDoesNotReplaceTheArchivedVersionInAFrame(t *testing.T) {
	s := crashAfterNewerVersion(t, archive)
	s.republishInOneFrame(1)
	s.requireEnd("A@1 A@2 A@2")
}

func TestCatchUpDoesNotArchiveAVersionOverTheOneThatWasDeleted(t *testing.T) {
	s := crashAfterNewerVersion(t, archive)
	s.emptyLog()
	s.snapshotEnds = []uint64{1}
	s.requireEnd("A@1 A@2")
}

func TestWriteBackDoesNotOverwriteANewVersionWithItsSeqno(t *testing.T) {
	s := deployed(t, enrich)
	s.put("A")
	s.run(handling, replicating)
	s.failOver(0)
	s.put("A")
	s.run(streaming, reading, checkpointing)
	s.requireRan("A@1")
	require.Equal(t, "A@1", s.source.current("A").String())
	s.requireEnd("A@1 A@1")
}

func TestOriginStaysHiddenWhenItsSnapshotIsResumed(t *testing.T) {
	s := deployed(t, enrichTwice)
	s.put("A", "B")
	s.run(handling)
	s.runUntil(s.written(3))
	require.Equal(t, "A@3*", s.source.current("A").String())
	s.crashWorker()
	s.emptyLog()
	s.startWorker()
	s.runUntil(func() bool { return s.queue != nil && s.queue.head(1).position.Seq == 2 })
	s.dropStreams()
	s.finish()
	require.Empty(t, s.failure)
}

func TestQueueIsNotTrimmedByNumbersFromBeforeAPowerCut(t *testing.T) {
	s := newScript(t, mirror, false)
	s.put("A", "B", "C")
	s.run(catchingUp)
	s.runUntil(func() bool { return len(s.copies) == 2 }, checkpointing)
	s.run(catchingUp, checkpointing, reading)
	s.queue.cut(0)
	s.cutPower(0)
	s.run(reading, checkpointing)
	refilled := len(s.queue.held)
	s.run(reading)
	require.Len(t, s.queue.held, refilled)
	s.requireEnd("A@1 B@2 C@3")
}
