package store

import (
	"context"

	"millrace/schema"
)

// Examiner is a store that can say what its database must change to serve millrace.
type Examiner interface {
	// Examine changes nothing. What no function needs is at most a warning.
	Examine(ctx context.Context, use Use) schema.Findings
}

// Use is what the saved functions ask of all stores. Each store picks out its own buckets.
type Use struct {
	// Sources are listened to, and Timers are the metadata keyspaces of functions that use timers.
	Sources, Timers []schema.Keyspace
	// Readers has the JournalReader's name for each bucket whose journal is being kept.
	Readers map[string]string
}
