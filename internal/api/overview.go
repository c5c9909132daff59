package api

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/internal/deployment"
	"millrace/schema"
)

func (s *server) overviewing() handler {
	glancer := &deployment.Glancer{Meter: &deployment.Meter{Manager: s.Deployments, Patience: scrapePatience}}
	return func(w http.ResponseWriter, r *http.Request) error {
		readings := glancer.Glance()
		overview := wire.Overview{Time: time.Now().UnixMilli(), Outage: readings.Outage, Services: map[schema.Service]int{},
			Findings: append(schema.Findings{}, readings.Findings...), Functions: []wire.Glance{}}
		maps.Copy(overview.Services, readings.Services)
		caller := access.From(r.Context())
		for _, f := range readings.Functions {
			if caller.MayView(f.Name) == nil {
				overview.Functions = append(overview.Functions, s.glanceAt(r.Context(), f))
			}
		}
		return replyCompressed(w, r, overview)
	}
}

func replyCompressed(w http.ResponseWriter, r *http.Request, body any) (err error) {
	gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { err = reply(w, body) }))(w, r)
	return err
}

func (s *server) glanceAt(ctx context.Context, f *deployment.FunctionReadings) wire.Glance {
	fn := &f.Record.Function
	glance := wire.Glance{
		Name: fn.Name, Scope: fn.Scope, Description: fn.Settings.Text("description"), State: f.Record.State, Source: fn.Config.Source().String(),
		Held: f.Record.Held() != "", MissingSecrets: fn.Config.MissingSecrets(),
		Backlog: f.Backlog, DeadLetters: f.DeadLetters, PendingTimers: f.PendingTimers, Lanes: len(f.Lanes), Workers: holdersOf(f),
		MayInspect: access.From(ctx).MayInspect(&f.Record) == nil, Findings: schema.Findings{},
	}
	for _, finding := range shownTo(ctx, &f.Record, s.Deployments.Diagnose(&f.Record)) {
		if finding.Function != "" {
			glance.Findings = append(glance.Findings, finding)
		}
	}
	if f.Lag != nil {
		glance.Lag = new(f.Lag.Milliseconds())
	}
	if d := f.Record.Deployment; d != nil {
		glance.Deployment, glance.Counters, glance.Backfill = d.ID, outcomesOf(f), backfillOf(f)
		glance.Replayed = d.Replay != nil && f.Record.State != schema.Undeploying
		glance.Replaying = slices.ContainsFunc(f.Lanes, func(lane schema.LaneRecord) bool { return lane.Owes(d.Replay) })
	}
	return glance
}

func outcomesOf(f *deployment.FunctionReadings) *wire.Outcomes {
	if f.Counters == nil {
		return nil
	}
	if f.Timers != nil {
		f.Counters.Add(f.Timers.Counters)
	}
	counted := sinceReset(f.Counters, f.Record.Deployment)
	return &wire.Outcomes{
		Succeeded: counted[schema.UpdateSuccess] + counted[schema.DeleteSuccess], Failed: counted[schema.UpdateFailure] + counted[schema.DeleteFailure],
		TimersFired: counted[schema.TimerSuccess], TimersFailed: counted[schema.TimerFailure],
	}
}

func backfillOf(f *deployment.FunctionReadings) *wire.Backfill {
	var backfill wire.Backfill
	var passed uint64
	for _, lane := range f.Lanes {
		if lane.Behind || lane.CatchUp != nil {
			backfill.Lanes++
		}
		for _, position := range lane.Positions {
			passed += position.Seq
		}
	}
	if backfill.Lanes == 0 {
		return nil
	}
	if f.Backlog != nil && !f.Record.Deployment.Log.Journaled {
		backfill.Fraction = new(float64(passed) / float64(max(passed+*f.Backlog, 1)))
	}
	return &backfill
}

func holdersOf(f *deployment.FunctionReadings) []wire.LaneHolder {
	holders := []wire.LaneHolder{}
	for _, id := range slices.Sorted(maps.Keys(f.Workers)) {
		worker := f.Workers[id]
		holder := wire.LaneHolder{Consumer: worker.Consumer, PID: worker.PID, Limited: worker.Limited, Lanes: []int{}}
		for _, lane := range f.Lanes {
			if lane.Owner == id {
				holder.Lanes = append(holder.Lanes, lane.Lane)
			}
		}
		holders = append(holders, holder)
	}
	return holders
}
