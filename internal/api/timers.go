package api

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"millrace/internal/api/wire"
	"millrace/internal/deployment"
	"millrace/internal/timers"
	"millrace/schema"
)

func (s *server) timerRoutes() routes {
	return routes{
		function + "/timers":        {"GET": inspector.may(s.listTimers)},
		function + "/timers/cancel": {"POST": inspector.may(s.cancelTimers)},
	}
}

func (s *server) listTimers(w http.ResponseWriter, r *http.Request) error {
	limit, err := number(r, "limit", wire.DefaultTimerLimit)
	if err != nil || limit == 0 || limit > wire.MaxTimerLimit {
		return wire.Errorf(wire.InvalidRequest, "limit is %q, but must be a whole number from 1 to %d", r.URL.Query().Get("limit"), wire.MaxTimerLimit)
	}
	record, err := s.record(r)
	if err != nil {
		return err
	}
	// A timer that falls due after its record has been read is not known to be overdue.
	began := time.Now()
	selector := timers.Selector{Callback: r.URL.Query().Get("callback"), ReferencePrefix: r.URL.Query().Get("reference_prefix")}
	first, total, err := s.Deployments.SoonestTimers(r.Context(), record, selector, int(limit))
	if err != nil {
		return err
	}
	listing := wire.Timers{Total: total, Timers: make([]wire.Timer, len(first))}
	for i, timer := range first {
		listing.Timers[i] = wire.Timer{Callback: timer.Callback, Reference: timer.Reference, Context: timer.Context, Failures: timer.Failures,
			Due: time.UnixMilli(timer.Due).UTC().Format(wire.TimeLayout), DueMillis: timer.Due, State: timerState(timer, began)}
	}
	return reply(w, listing)
}

func timerState(timer *schema.Timer, now time.Time) wire.TimerState {
	switch {
	case timer.Worker != "":
		return wire.TimerFiring
	case timer.Failures > 0:
		return wire.TimerRetrying
	case timer.Due < now.UnixMilli():
		return wire.TimerOverdue
	}
	return wire.TimerPending
}

// readTimerSelector refuses a field that is misspelt, null or an empty callback: ignoring it would cancel more timers.
func readTimerSelector(w http.ResponseWriter, r *http.Request) (timers.Selector, error) {
	var fields map[string]any
	var body wire.TimerSelector
	var selector timers.Selector
	if err := readJSON(w, r, &fields); err != nil {
		return selector, err
	}
	for name, value := range fields {
		text, isText := value.(string)
		all, isBool := value.(bool)
		switch {
		case name == "callback" && text != "":
			body.Callback, selector.Callback = &text, text
		case name == "reference" && isText:
			body.Reference, selector.Reference = &text, &text
		case name == "all" && isBool:
			body.All = all
		default:
			return selector, wire.Errorf(wire.InvalidRequest, `cannot select timers by this %q: "callback" is a function's name, "reference" a string, and "all" true`, name)
		}
	}
	if !body.Clear() {
		return selector, wire.Errorf(wire.InvalidRequest, `say which timers: "callback", "reference" or both, or else "all": true`)
	}
	return selector, nil
}

func (s *server) cancelTimers(w http.ResponseWriter, r *http.Request) error {
	record, err := s.record(r)
	selector, unclear := readTimerSelector(w, r)
	if err = cmp.Or(err, unclear); err != nil {
		return err
	}
	counts, err := s.Deployments.CancelTimers(r.Context(), record, selector)
	result := wire.CancelledTimers(counts)
	switch none := result == (wire.CancelledTimers{}); {
	case err != nil && !none:
		return fmt.Errorf("%w. Before that: %s", err, result)
	case err != nil:
		return err
	case none && selector.Reference != nil:
		return noSuchTimer(record, selector)
	}
	return reply(w, result)
}

func noSuchTimer(record *schema.FunctionRecord, selector timers.Selector) error {
	which := fmt.Sprintf("reference %q", *selector.Reference)
	if selector.Callback != "" {
		which = fmt.Sprintf("callback %q and %s", selector.Callback, which)
	}
	if record.Deployment == nil {
		which += ": it is not deployed"
	}
	return wire.Errorf(wire.TimerNotFound, "function %s has no timer with %s", record.Function.PrintedName(), which)
}

// timerStats is nil for a function that cannot have timers.
func timerStats(pending deployment.PendingTimers, late schema.Lateness) *wire.TimerStats {
	if pending == nil {
		return nil
	}
	stats := &wire.TimerStats{Pending: pending()}
	if len(late) > 0 {
		stats.Lateness = &wire.Lateness{P50: late.Quantile(0.5), P99: late.Quantile(0.99), Max: late.Quantile(1)}
	}
	return stats
}
