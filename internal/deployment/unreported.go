package deployment

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"millrace/schema"
)

const (
	// vacantAfter outlasts a worker's restart, and a handover from one that has vanished.
	vacantAfter = 8 * time.Second
	// A worker keeps dying after manyDeaths in a minute, until one has lived for survivedAfter.
	manyDeaths, survivedAfter = 5, 6 * time.Second
)

// vacancies finds workers and lane owners that are missing.
func (h *monitor) vacancies(record *schema.FunctionRecord, d *deploymentView, began time.Time) schema.Findings {
	switch {
	case d.keepsDying(began):
		return schema.Findings{stall("its worker keeps dying"+d.deathNote(), adviceDying)}
	case len(d.workers) == 0 && !h.absent(schema.Consumer) && h.lasted(vacantAfter, began, d.staffed):
		return schema.Findings{stall("no worker is running"+d.deathNote(), adviceDying)}
	case len(d.workers) == 0 || record.State != schema.Deployed:
		return nil
	}
	for _, worker := range d.workers {
		// It takes none until it has connected.
		if worker.value.Lanes == 0 && worker.value.Problem != "" {
			return nil
		}
	}
	lanes := d.lanesWhere(func(l *laneView) bool {
		_, held := d.workers[l.Owner]
		return !held && h.lasted(vacantAfter, began, l.held)
	})
	if lanes == nil {
		return nil
	}
	return schema.Findings{stall("held by no worker"+d.deathNote(), adviceRestart, lanes...)}
}

// standstills is for the causes that nobody has reported.
func (h *monitor) standstills(d *deploymentView) (findings schema.Findings) {
	for _, id := range slices.Sorted(maps.Keys(d.workers)) {
		if event := d.workers[id].value.Overdue; event != nil && event.By > h.patience() {
			const cause = "a handler is still running on %s, more than %s past execution_timeout"
			finding := stall(fmt.Sprintf(cause, fmt.Sprintf("document %q", event.Key), h.patience()), adviceOverdue, event.Lane)
			finding.Outline = fmt.Sprintf(cause, "a document", h.patience())
			findings = append(findings, finding)
		}
	}
	for _, why := range []struct {
		holdup
		cause, advice string
	}{
		{theProducer, "the source has changes that the producer has not put in the log", adviceProducer},
		{theBackfill, "the source has sent nothing for its catch-up", adviceBackfill},
		{theWorker, "the worker has changes to read and is not finishing them" + d.deathNote(), adviceRestart},
		{theLog, "its log or catch-up queue cannot be read", adviceByKind[schema.JetStreamFailing]},
	} {
		lanes := d.lanesWhere(func(l *laneView) bool { return l.waitsFor == why.holdup })
		if lanes == nil {
			continue
		}
		finding := stall(fmt.Sprintf("no progress for over %s: %s", h.patience(), why.cause), why.advice, lanes...)
		if why.holdup == theBackfill && !h.lasted(backfillPatience*h.patience(), d.lanes[lanes[0]].owed) {
			finding.Severity = schema.Notice
		}
		findings = append(findings, finding)
	}
	return findings
}

func (d *deploymentView) lanesWhere(is func(*laneView) bool) (lanes []int) {
	for number, l := range d.lanes {
		if is(l) {
			lanes = append(lanes, number)
		}
	}
	slices.Sort(lanes)
	return lanes
}

// keepsDying does not hold the deaths before a pause against the code that was resumed.
func (d *deploymentView) keepsDying(began time.Time) bool {
	if len(d.deaths) < manyDeaths {
		return false
	}
	first, last := d.deaths[0], d.deaths[manyDeaths-1]
	return time.Since(first) < time.Minute && time.Since(last) < survivedAfter && last.After(began)
}

func (d *deploymentView) deathNote() string {
	if d.lastDeath == "" {
		return ""
	}
	return "; last time, " + d.lastDeath
}
