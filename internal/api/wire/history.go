package wire

import (
	"time"

	"millrace/schema"
)

// Version is one entry of a function's history.
type Version struct {
	Number  int       `json:"version"`
	Time    time.Time `json:"time"`
	Current bool      `json:"current"`
	// Failed means that it was replaced after it could not start.
	Failed bool `json:"failed"`
	// Changed names what differs from the version before, if that is kept: code, depcfg, and settings.
	Changed []string `json:"changed"`
	// Function is given only for a single version.
	Function *schema.Function `json:"function,omitempty"`
}

// Rollback is the answer to one. Its Outcome is that of a Revision.
type Rollback struct {
	Version
	Outcome Outcome `json:"outcome"`
}
