package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"millrace/internal/client"
	"millrace/schema"
)

// shownBody is how many characters of a body fit in a table.
const shownBody = 200

type dryRunReport struct {
	schema.RehearsalTotals
	Effects []schema.Effect `json:"effects"`
	Warning string          `json:"warning,omitempty"`
}

func (a *app) dryRun(ctx context.Context, server *client.Client, name string, f replayFlags) error {
	report, shown := dryRunReport{Effects: []schema.Effect{}}, time.Now()
	err := server.DryRun(ctx, name, f.request, f.limit, func(news schema.RehearsalNews) {
		report.Warning = cmp.Or(news.Warning, report.Warning)
		if news.Effect != nil {
			report.Effects = append(report.Effects, *news.Effect)
		} else if news.Totals != nil {
			report.RehearsalTotals = *news.Totals
		}
		if time.Since(shown) >= progressEvery {
			shown = time.Now()
			a.notef("%s: dry run, %d events, %d failed\n", name, report.Events, report.Failed)
		}
	})
	if err != nil {
		return err
	}
	if report.Warning != "" {
		defer a.notef("Warning: %s\n", report.Warning)
	}
	if f.asJSON {
		return a.printJSON(report)
	}
	if len(report.Effects) > 0 {
		if err := a.printTable(effectRows(report.Effects)); err != nil {
			return err
		}
		a.printf("\n")
	}
	rows := append([][]string{{"dry run", "nothing was changed"}}, countRows(report.ReplayCounts, f.request.NoCurl)...)
	rows = append(rows, countRow("writes", report.Writes), countRow("curl calls", report.Calls),
		countRow("queries that write", report.Queries), countRow("log lines", report.LogLines))
	timers := report.TimersCreated + report.TimersCancelled
	if timers > 0 {
		rows = append(rows, countRow("timers created", report.TimersCreated), countRow("timers cancelled", report.TimersCancelled))
	}
	if all := report.Writes + report.Calls + report.Queries + report.LogLines + report.Failed + report.GuardDropped + timers; all > uint64(len(report.Effects)) {
		rows = append(rows, []string{"listed", fmt.Sprintf("the first %d of each kind (--limit)", f.limit)})
	}
	return a.printTable(rows)
}

var effectRows = rowEach([]string{"EVENT", "KIND", "OPERATION", "TARGET", "KEY", "BODY"}, func(e schema.Effect) []string {
	if e.Due != nil {
		e.Operation = "due " + localTime(*e.Due)
	}
	return []string{e.Event, e.Kind, e.Operation, cmp.Or(e.Keyspace, e.URL, e.Callback), e.Key, shortened(e.Body)}
})
