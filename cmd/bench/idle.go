package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"millrace/internal/tasks"
)

const (
	idleFunctions, idleDocuments = 20, 1000
	// settleTime lets workers give back the memory of their last events.
	settleTime = 5 * time.Second
	// idleTime takes in the producer's slowest chores.
	idleTime = time.Minute
)

// rest is what deployed functions cost while nothing changes.
type rest struct {
	// CorePercent is of one core, over all processes.
	CorePercent float64 `json:"core_percent"`
	// PerFunction is what all processes have gained since before the first deploy, over the number of functions.
	PerFunction footprint `json:"memory_per_function"`
}

// footprint is resident memory, counted in three ways. The processes share the pages of
// the executable: RSS counts those once for each, PSS once in all, and Anonymous not at all.
type footprint struct {
	RSS       float64 `json:"rss_mb"`
	PSS       float64 `json:"pss_mb"`
	Anonymous float64 `json:"anonymous_mb"`
}

// idle measures functions that have each handled some events, so that they have made their connections.
// It looks only at both ends, since looking costs as much as what it measures.
func idle(ctx context.Context, r *rig) (result, error) {
	functions := defineMany(`function OnUpdate(doc, meta) { dst[meta.id] = doc; }`, idleFunctions)
	var empty, full footprint
	if err := steps(
		func() error { return awaitQuiet(ctx) },
		func() (err error) { empty, err = footprintNow(); return err },
		func() error { return r.deployAll(ctx, functions) },
		func() error { return r.load(ctx, source, idleDocuments, 500) },
		func() error { return inTurn(ctx, functions, r.client.Wait) },
		func() error { return r.checkHandled(ctx, idleDocuments) },
		// Not awaitQuiet, which would free memory that a server keeps.
		func() error { return tasks.Sleep(ctx, settleTime) },
	); err != nil {
		return result{}, err
	}
	before, _ := usage()
	began := time.Now()
	if err := tasks.Sleep(ctx, time.Duration(float64(idleTime)*r.scale)); err != nil {
		return result{}, err
	}
	after, _ := usage()
	share := float64(after-before) / float64(time.Since(began))
	full, err := footprintNow()
	return result{cost: cost{PeakMemoryMB: full.RSS}, rest: &rest{CorePercent: 100 * share, PerFunction: footprint{
		RSS:       (full.RSS - empty.RSS) / idleFunctions,
		PSS:       (full.PSS - empty.PSS) / idleFunctions,
		Anonymous: (full.Anonymous - empty.Anonymous) / idleFunctions,
	}}}, err
}

// footprintNow is that of this process and its descendants.
func footprintNow() (sum footprint, err error) {
	for _, process := range family(os.Getpid()) {
		pages, err := process.ProcSMapsRollup()
		if err != nil {
			return sum, err
		}
		status, err := process.NewStatus()
		if err != nil {
			return sum, err
		}
		sum.RSS += float64(pages.Rss) / 1e6
		sum.PSS += float64(pages.Pss) / 1e6
		sum.Anonymous += float64(status.RssAnon) / 1e6
	}
	return sum, nil
}

func (r rest) String() string {
	return fmt.Sprintf("%.1f%% of a core in all; a function takes %.1f MB RSS, %.1f MB PSS, %.1f MB anonymous",
		r.CorePercent, r.PerFunction.RSS, r.PerFunction.PSS, r.PerFunction.Anonymous)
}
