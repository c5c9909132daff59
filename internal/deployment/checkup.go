package deployment

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/trouble"
	"millrace/schema"
)

// checkupPatience outlasts a store's own timeout, whose error says more.
const checkupPatience = 8 * time.Second

// Checkup adds to DiagnoseAll what takes asking: whether each store answers, and the warnings.
func (m *Manager) Checkup(ctx context.Context) schema.Checkup {
	ctx, cancel := context.WithTimeoutCause(ctx, checkupPatience, fmt.Errorf("no answer in %s", checkupPatience))
	defer cancel()
	outage := m.Outage()
	subjects := []subject{{"JetStream", func() schema.Findings { return append(outage, m.storageWarnings()...) }}}
	stores := store.Parts(m.Store)
	for _, name := range slices.Sorted(maps.Keys(stores)) {
		subjects = append(subjects, subject{"store " + name, func() schema.Findings {
			// An examination reads the catalog.
			if examiner, ok := stores[name].(store.Examiner); ok && outage == nil {
				return m.examine(ctx, examiner)
			}
			return checkStore(ctx, name, stores[name])
		}})
	}
	if outage == nil {
		subjects = append(subjects, m.functionSubjects(ctx)...)
	}

	found := make([]schema.Findings, len(subjects))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, s := range subjects {
		group.Go(func() error {
			found[i] = s.check()
			return nil
		})
	}
	_ = group.Wait()
	checkup := schema.Checkup{Findings: append(schema.Findings{}, slices.Concat(found...)...)}
	for i, s := range subjects {
		checkup.Checks = append(checkup.Checks, schema.Check{Subject: s.name, OK: found[i].Problems() == nil})
	}
	return checkup
}

type subject struct {
	name  string
	check func() schema.Findings
}

func (m *Manager) storageWarnings() (findings schema.Findings) {
	_, warnings := m.StorageHealth()
	for _, text := range warnings {
		findings = append(findings, schema.Finding{Severity: schema.Notice, Cause: text, Advice: adviceStorage})
	}
	return findings
}

func checkStore(ctx context.Context, name string, s store.Store) schema.Findings {
	_, err := s.Keyspaces(ctx)
	return failedTo("listing the keyspaces of "+name, err)
}

func failedTo(what string, err error) schema.Findings {
	if err == nil {
		return nil
	}
	t := trouble.Of(what, err)
	return schema.Findings{{Severity: schema.Failed, Cause: t.Cause, Advice: adviceByKind[t.Kind]}}
}

func (m *Manager) functionSubjects(ctx context.Context) []subject {
	records, err := values(m.Catalog.Functions.List(ctx, catalog.All))
	slices.SortFunc(records, func(a, b schema.FunctionRecord) int {
		return cmp.Compare(a.Function.PrintedName(), b.Function.PrintedName())
	})
	byFunction := map[string]schema.Findings{"": failedTo("listing the functions", err)}
	for _, finding := range m.DiagnoseAll() {
		byFunction[finding.Function] = append(byFunction[finding.Function], finding)
	}
	subjects := []subject{{"services", func() schema.Findings { return byFunction[""] }}}
	for _, record := range records {
		name := record.Function.PrintedName()
		subjects = append(subjects, subject{fmt.Sprintf("function %s (%s)", name, record.State), func() schema.Findings {
			findings := slices.Concat(byFunction[name], m.notices(ctx, &record))
			for i := range findings {
				findings[i].Function = name
			}
			return findings
		}})
	}
	return subjects
}

// notices are what has gone wrong for a function without holding it up.
func (m *Manager) notices(ctx context.Context, record *schema.FunctionRecord) (findings schema.Findings) {
	warnings, err := m.warnings(ctx, record.Deployment)
	for _, text := range warnings {
		findings = append(findings, schema.Finding{Severity: schema.Notice, Cause: text})
	}
	letters, uncounted := m.CountDeadLetters(ctx, record)
	if letters > 0 {
		findings = append(findings, schema.Finding{Severity: schema.Notice, Cause: fmt.Sprintf("dead letters waiting: %d", letters), Advice: adviceLetters})
	}
	replay, unread := m.replayNotices(ctx, record)
	return slices.Concat(findings, replay, failedTo("reading its warnings, dead letters and replay", cmp.Or(err, uncounted, unread)))
}

// replayNotices tells of a repair that has not been finished, and will not be by itself.
func (m *Manager) replayNotices(ctx context.Context, record *schema.FunctionRecord) (schema.Findings, error) {
	if !record.State.Settled() || record.Deployment == nil || record.Deployment.Replay == nil {
		return nil, nil
	}
	notice := schema.Finding{Severity: schema.Notice}
	switch progress, err := m.ReplayProgress(ctx, record.Deployment); {
	case err != nil:
		return nil, err
	case !progress.Ended && record.State == schema.Paused:
		notice.Cause, notice.Advice = "its replay is paused, so a destination may hold old versions", adviceResume
	case progress.Ended && progress.Gap && !record.Deployment.Replay.Cancelled:
		notice.Cause, notice.Advice = "its last replay was incomplete: the log lost some of the changes first", adviceCatchUp
	default:
		return nil, nil
	}
	return schema.Findings{notice}, nil
}
