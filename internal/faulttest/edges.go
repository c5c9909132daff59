package faulttest

import (
	"slices"

	"millrace/internal/catalog"
)

// This file is all that the checker excuses.

func (c *checker) any(effect Effect, holds func(*Fault) bool) bool {
	return slices.ContainsFunc(c.faults, func(f *Fault) bool { return f.Effect == effect && holds(f) })
}

// workerLost reports whether a worker of the key's function died or froze between two times.
func (c *checker) workerLost(from, to Time) bool {
	between := func(f *Fault) bool { return f.Began <= to && f.Ended >= from }
	return c.any(KillsWorkers, between) || c.any(FreezesWorkers, between)
}

// mayRepeat reports whether r may step back from the run before it. A lost worker excuses
// one step, to a version that no wait had confirmed.
func (c *checker) mayRepeat(before, r *Run) bool {
	if c.rewound(r.Began) {
		return true
	}
	return r.Version > 0 && r.Version <= len(c.Writes) &&
		r.Began <= c.confirmed(c.Writes[r.Version-1].Ended) && c.workerLost(before.Began, r.Began)
}

// unsettled reports whether a fault had begun by a time, with no wait since its end.
func (c *checker) unsettled(f *Fault, at Time) bool {
	return f.Began <= at && at <= c.confirmed(f.Ended)
}

// rewound reports whether the key's vBucket had failed over, or NATS had gone back, with no wait since.
func (c *checker) rewound(at Time) bool {
	unsettled := func(f *Fault) bool { return c.unsettled(f, at) }
	return c.any(RewindsSource, unsettled) || c.any(RewindsNATS, unsettled)
}

// leaseOutlivedNATS reports whether NATS lost its record of a lane's owner, and came back
// before that owner's lease had lapsed, with no wait since.
func (c *checker) leaseOutlivedNATS(at Time) bool {
	return c.any(RewindsNATS, func(f *Fault) bool {
		return f.Ended-f.Began < Time(catalog.HeartbeatLife.Milliseconds()) && c.unsettled(f, at)
	})
}

// feedBroke reports whether the producer may have started again inside the snapshot of a write-back.
func (c *checker) feedBroke(before, r *Run) bool {
	return c.any(BreaksFeed, func(f *Fault) bool { return f.Began <= r.Began && before.Began <= c.confirmed(f.Ended) })
}

// landsAfter reports whether a run that a freeze cut short may have made a call after a time.
func (c *checker) landsAfter(r *Run, at Time) bool {
	return r.Ended == 0 && c.any(FreezesWorkers, func(f *Fault) bool {
		return f.Began <= c.confirmed(r.Began) && f.Ended >= max(r.Began, at)
	})
}

// powerCutUndid reports whether NATS lost something that it stored between two times.
func (c *checker) powerCutUndid(from, to Time) bool {
	return c.any(RewindsNATS, func(f *Fault) bool { return f.Since <= to && f.Ended >= from })
}

// erasedByPowerCut reports whether a failover undid a version, and a power cut the frame that would have told of it.
func (c *checker) erasedByPowerCut(version int) bool {
	if version == 0 || version > len(c.Writes) {
		return false
	}
	w := c.Writes[version-1]
	return w.Lost != 0 && c.powerCutUndid(w.Began, c.confirmed(w.Lost))
}

// writeBackErased is erasedByPowerCut for a later version, in favour of which a write-back was dropped.
func (c *checker) writeBackErased(final Write) bool {
	return slices.ContainsFunc(c.Writes[final.Version:], func(w Write) bool { return c.erasedByPowerCut(w.Version) })
}
