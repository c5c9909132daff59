package deployment

import (
	"context"
	"maps"
	"slices"

	"millrace/internal/catalog"
	"millrace/internal/journal"
	"millrace/internal/script"
	"millrace/internal/store"
	"millrace/schema"
)

// ExamineStores returns the findings of the stores that can examine their databases.
func (m *Manager) ExamineStores(ctx context.Context) (findings schema.Findings) {
	stores := store.Parts(m.Store)
	for _, name := range slices.Sorted(maps.Keys(stores)) {
		if examiner, ok := stores[name].(store.Examiner); ok {
			findings = append(findings, m.examine(ctx, examiner)...)
		}
	}
	return findings
}

func (m *Manager) examine(ctx context.Context, examiner store.Examiner) schema.Findings {
	records, err := values(m.Catalog.Functions.List(ctx, catalog.All))
	var use store.Use
	if err == nil {
		use.Readers, err = journal.Readers(ctx, m.Catalog)
	}
	if err != nil {
		return failedTo("reading what the functions need of their databases", err)
	}
	// An undeployed function counts: its deploy may just have been refused.
	for _, record := range records {
		fn := &record.Function
		if source := fn.Config.Source(); !slices.Contains(use.Sources, source) {
			use.Sources = append(use.Sources, source)
		}
		metadata := fn.Config.Metadata()
		if store.OnPostgres(m.Store, metadata.Bucket) && !slices.Contains(use.Timers, metadata) && script.UsesTimers(m.Store, fn) {
			use.Timers = append(use.Timers, metadata)
		}
	}
	return examiner.Examine(ctx, use)
}
