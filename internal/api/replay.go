package api

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/lifecycle"
	"millrace/schema"
)

// maxKeyPrefix is the longest key.
const maxKeyPrefix = 250

func (s *server) replayRoutes() routes {
	return routes{
		function + "/replay":         {"POST": inspector.may(s.beginReplay), "GET": viewer.may(s.showReplay), "DELETE": manager.may(s.cancelReplay)},
		function + "/replay/dry-run": {"POST": inspector.may(s.dryRun)},
	}
}

func (s *server) beginReplay(w http.ResponseWriter, r *http.Request) error {
	record, request, err := s.readReplay(w, r)
	if err != nil {
		return err
	}
	if last := record.Deployment.Replay; last != nil && !last.Cancelled {
		if progress, err := s.Deployments.ReplayProgress(r.Context(), record.Deployment); err != nil {
			return err
		} else if !progress.Ended {
			return wire.Errorf(wire.Replaying, "function %s has not finished the replay that was asked for at %s: wait for it, or cancel it",
				nameOf(r), last.Requested.Format(time.RFC3339))
		}
	}
	if err := s.functions.SetReplay(r.Context(), record, request); err != nil {
		return err
	}
	return s.replyReplay(r.Context(), w, record)
}

// dryRun streams lines of JSON. A failure, too, is told in the last.
func (s *server) dryRun(w http.ResponseWriter, r *http.Request) error {
	limit, err := number(r, "limit", wire.DryRunLimit)
	if err != nil {
		return err
	}
	record, request, err := s.readReplay(w, r)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	if request.Backfilled {
		_ = lines.Encode(schema.RehearsalNews{Warning: wire.ReplayBackfilled}) // The next line meets the same failure.
	}
	err = s.Deployments.DryRun(r.Context(), record, request, uint64(limit), func(news schema.RehearsalNews) error {
		if err := lines.Encode(news); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	})
	if err != nil {
		_ = lines.Encode(schema.RehearsalNews{Last: true, Error: err.Error()}) // A client that has gone cannot be told.
	}
	return nil
}

// readReplay returns a request that the function could carry out.
func (s *server) readReplay(w http.ResponseWriter, r *http.Request) (record *schema.FunctionRecord, request schema.Replay, err error) {
	var asked wire.ReplayRequest
	if err = readJSON(w, r, &asked); err == nil {
		record, err = s.record(r)
	}
	if err == nil {
		request, err = parseReplay(asked, time.Now().UTC())
	}
	if err == nil {
		err = lifecycle.Permit(lifecycle.Replay, nameOf(r), record.State)
	}
	if err == nil && !request.CatchUp {
		request.Backfilled, err = s.Deployments.Backfilled(r.Context(), record.Deployment, request.Since)
	}
	if err != nil || request.Since.IsZero() {
		return record, request, err
	}
	earliest, err := s.Deployments.ReplayFrom(r.Context(), record)
	if err == nil && request.Since.Before(earliest) {
		err = wire.Errorf(wire.BeforeLog, "the log of %s reaches back only to %s, not to %s: replay from its start, or catch up from the source",
			record.Deployment.Log.Source, earliest.Format(time.RFC3339Nano), request.Since.Format(time.RFC3339))
	}
	return record, request, err
}

func parseReplay(asked wire.ReplayRequest, now time.Time) (schema.Replay, error) {
	request := schema.Replay{ID: schema.NewID(), Requested: now, CatchUp: asked.CatchUp, KeyPrefix: asked.KeyPrefix, NoCurl: asked.NoCurl}
	refuse := func(format string, args ...any) (schema.Replay, error) {
		return request, wire.Errorf(wire.InvalidRequest, format, args...)
	}
	switch {
	case len(asked.KeyPrefix) > maxKeyPrefix:
		return refuse("the key prefix is longer than a key can be, which is %d bytes", maxKeyPrefix)
	case asked.CatchUp && asked.Since+asked.Until != "":
		return refuse("a catch-up runs the current version of every document, so it takes neither since nor until")
	case asked.CatchUp:
		return request, nil
	case asked.Since == "":
		return refuse("a replay needs either since or catch_up")
	}
	const times = "a time such as 2026-03-01T09:30:00Z, or a duration ago such as 90m"
	var ok bool
	if asked.Since != wire.LogStart {
		if request.Since, ok = wire.ParseTime(asked.Since, now); !ok || request.Since.IsZero() {
			return refuse("since is %q, but must be %s, %s", asked.Since, wire.LogStart, times)
		} else if request.Since.After(now) {
			return refuse("since is %s, which is in the future: it is now %s", asked.Since, now.Format(time.RFC3339))
		}
	}
	if asked.Until != "" {
		if request.Until, ok = wire.ParseTime(asked.Until, now); !ok {
			return refuse("until is %q, but must be %s", asked.Until, times)
		} else if !request.Until.After(request.Since) {
			return refuse("until (%s) must be later than since (%s)", asked.Until, asked.Since)
		}
	}
	return request, nil
}

// replayed returns a function that has been asked for a replay.
func (s *server) replayed(r *http.Request) (*schema.FunctionRecord, error) {
	record, err := s.record(r)
	if err == nil && (record.Deployment == nil || record.Deployment.Replay == nil || record.State == schema.Undeploying) {
		err = wire.Errorf(wire.NoReplay, "function %s is %s and has no replay", nameOf(r), record.State)
	}
	return record, err
}

func (s *server) showReplay(w http.ResponseWriter, r *http.Request) error {
	record, err := s.replayed(r)
	if err != nil {
		return err
	}
	return s.replyReplay(r.Context(), w, record)
}

func (s *server) cancelReplay(w http.ResponseWriter, r *http.Request) error {
	record, err := s.replayed(r)
	if err != nil {
		return err
	}
	progress, err := s.Deployments.ReplayProgress(r.Context(), record.Deployment)
	if request := *record.Deployment.Replay; err == nil && !progress.Ended {
		request.Cancelled = true
		err = s.functions.SetReplay(r.Context(), record, request)
	}
	if err != nil {
		return err
	}
	return s.replyReplay(r.Context(), w, record)
}

func (s *server) replyReplay(ctx context.Context, w http.ResponseWriter, record *schema.FunctionRecord) error {
	if err := s.Deployments.Prompt(record.Deployment); err != nil {
		return err
	}
	progress, err := s.Deployments.ReplayProgress(ctx, record.Deployment)
	if err != nil {
		return err
	}
	report := wire.Replay{Replay: *record.Deployment.Replay, Percent: min(int(100*progress.Fraction), 99), ReplayCounts: progress.Counts}
	switch {
	case !progress.Ended && !record.WantsWorkers():
		report.State = wire.ReplayPaused
	case !progress.Ended && report.Cancelled:
		report.State = wire.ReplayCancelling
	case !progress.Ended:
		report.State = wire.ReplayRunning
	case report.Cancelled:
		report.State, report.Percent = wire.ReplayCancelled, 100
	case progress.Gap:
		report.State, report.Percent, report.Error = wire.ReplayIncomplete, 100, wire.ReplayGap
	default:
		report.State, report.Percent = wire.ReplayDone, 100
	}
	var warnings []string
	if report.Backfilled {
		warnings = append(warnings, wire.ReplayBackfilled)
	}
	if progress.Widened {
		warnings = append(warnings, wire.ReplayWidened)
	}
	report.Warning = strings.Join(warnings, "; ")
	return reply(w, report)
}
