package simulation

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestVersionLeftOutForALostOneRuns(t *testing.T) {
	s := deployed(t, mirror)
	s.put("A", "A")
	s.run(replicating)
	s.requireRan("A@2")
	s.failOver(1)
	s.requireEnd("A@2 A@1")
}

func TestMirrorGoesBackWhenBothVersionsRanAndOneIsLost(t *testing.T) {
	s := deployed(t, mirror)
	for range 2 {
		s.put("A")
		s.run(replicating)
	}
	s.failOver(1)
	s.requireEnd("A@1 A@2 A@1")
}

func TestVersionHiddenByTheLostEndOfASnapshotRuns(t *testing.T) {
	s := deployed(t, mirror)
	s.put("B", "A", "C", "B")
	s.runUntil(func() bool { return s.log.head(0).position.Seq == 3 }, replicating)
	s.run(replicating, streaming)
	s.requireRan("A@2 C@3")
	s.failOver(3)
	s.requireEnd("A@2 C@3 B@1 A@2 C@3")
}

func TestWriteBackDroppedForALostVersionIsMadeAgain(t *testing.T) {
	s := deployed(t, enrich)
	s.put("A")
	s.run(handling)
	s.put("A")
	s.run(replicating, streaming)
	require.EqualValues(t, 2, s.source.high(), "the write-back is dropped")
	s.failOver(1)
	s.requireEnd("A@1 A@1")
}

func TestLostVersionMirroredBeforeACrashIsRepaired(t *testing.T) {
	for name, messageLimit := range map[string]int{"in one message": 1 << 20, "in a frame of several messages": 110} {
		t.Run(name, func(t *testing.T) {
			s := deployed(t, mirror)
			s.messageLimit = messageLimit
			s.put("A")
			s.run()
			s.put("A", "B", "C")
			s.run(replicating, publishing)
			s.run(replicating)
			require.Equal(t, messageLimit < 1<<20, s.log.last() > 2)
			require.EqualValues(t, 1, s.record.get().position.Seq)
			s.crashWorker()
			s.failOver(1)
			s.requireEnd("A@1 A@2 B@3 C@4 A@1 -B -C")
		})
	}
}

func TestFromNowDoesNotSkipAReusedSeqno(t *testing.T) {
	s := newScript(t, mirror, true)
	s.put("A")
	s.run(replicating)
	require.False(t, s.deployed, "its position could still be lost")
	s.failOver(0)
	s.run()
	s.put("A")
	s.requireEnd("A@1")
}

func TestFailoverAboveTheLogAndBelowACatchUpSkipsNothing(t *testing.T) {
	s := newScript(t, mirror, false)
	s.put("A")
	s.run(catchingUp)
	s.put("B", "C")
	s.run(streaming, replicating)
	s.requireRan("A@1 B@2 C@3")
	require.EqualValues(t, 1, s.live.stored.position.Seq)
	s.failOver(2)
	s.put("A")
	s.requireEnd("A@1 B@2 C@3 -C B@2 A@3")
}

func TestLateFrameOfADeadBranchIsIgnored(t *testing.T) {
	s := deployed(t, mirror)
	s.put("A")
	s.run()
	s.pause()
	s.run()
	s.put("B")
	s.run(publishing, replicating)
	s.failOver(1)
	s.startWorker()
	s.run(publishing)
	require.Equal(t, s.source.history(), s.record.get().position.History)
	s.put("C")
	s.requireEnd("A@1 C@2")
	require.True(t, s.source.byCAS(s.log.at(2).frame.Changes[0].CAS).undone)
	require.Zero(t, s.catchUps)
}

func TestRepairDoesNotOvertakeTheNewBranch(t *testing.T) {
	s := deployed(t, mirror)
	s.put("A")
	s.run(replicating)
	s.failOver(0)
	s.snapshotEnds = []uint64{1}
	s.put("A", "A")
	s.runUntil(func() bool { return len(s.ran) == 2 })
	s.requireEnd("A@1 A@1 A@2")
}

func TestFailoverDoesNotRewindToBeforeFromNow(t *testing.T) {
	s := newScript(t, mirror, true)
	s.put("A", "A")
	s.run(replicating)
	s.failOver(1)
	s.requireEnd("")
}

func TestTwoFailoversDuringOneRollbackSettle(t *testing.T) {
	s := deployed(t, mirror)
	s.put("A", "B", "C")
	s.run(replicating)
	s.failOver(2)
	// The stream ends, and its next request is refused.
	for range 2 {
		require.True(t, s.stepOne(only(streaming)))
	}
	s.failOver(0)
	s.requireEnd("A@1 B@2 C@3 -A -B -C")
}

func TestFailoverThatOnlyTheFloorTellsOfIsNoticed(t *testing.T) {
	s := deployed(t, mirror)
	s.crashWorker()
	s.startWorker()
	// The worker reads the failover log, and has not yet opened the lane.
	for range 4 {
		require.True(t, s.stepOne(only(reading)))
	}
	s.failOver(0)
	s.put("A")
	s.emptyLog()
	s.requireEnd("A@1")
}

func TestReplacedCatchUpKeepsTheFramesThatARepairNeeds(t *testing.T) {
	s := deployed(t, mirror)
	s.put("A")
	s.run(replicating)
	s.put("B")
	s.emptyLog()
	s.run(replicating)
	s.requireRan("A@1 B@2")
	s.crashWorker()
	s.startWorker()
	s.run(replicating, catchingUp)
	require.Equal(t, 2, s.catchUps)
	s.failOver(1)
	s.requireEnd("A@1 B@2 -B A@1")
}
