package wire

import (
	"time"

	"millrace/schema"
)

// User is the one user of the REST API and the sandbox.
const User = "admin"

// Result answers a change, or one item of a bulk request. Code is 0 for success;
// otherwise Info is the Error's description.
type Result struct {
	Code Code `json:"code"`
	Info any  `json:"info"`
	// Warning comes with a definition that was stored, and is not yet fit to run.
	Warning *Warning `json:"warning_info,omitempty"`
}

// Warning has the form of Couchbase's.
type Warning struct {
	Status   string   `json:"status"`
	Warnings []string `json:"warnings"`
}

// Status is where a function is in its lifecycle.
type Status struct {
	Name               string               `json:"name"`
	State              schema.State         `json:"composite_status"`
	Scope              schema.FunctionScope `json:"function_scope"`
	DeploymentStatus   bool                 `json:"deployment_status"`
	ProcessingStatus   bool                 `json:"processing_status"`
	DeployedNodes      int                  `json:"num_deployed_nodes"`
	BootstrappingNodes int                  `json:"num_bootstrapping_nodes"`
	RedeployRequired   bool                 `json:"redeploy_required"`

	Source string `json:"source"`
	// Held means that only a choice of boundary resumes the function.
	Held bool `json:"held,omitempty"`
	// Owner is the user whose rights the function runs with, unless that is admin.
	Owner string `json:"owner,omitempty"`
	// Problem is all that holds the function up, or why its last transition was given up.
	Problem string `json:"problem,omitempty"`
	// Reverted is why the definition that was last applied could not start, so that the one before it is back.
	Reverted string `json:"reverted,omitempty"`
	// MissingSecrets has a line for each URL binding whose secret needs a value.
	MissingSecrets []string `json:"missing_secrets,omitempty"`
	// Predecessor is the function in Couchbase whose writes this deployment skips.
	Predecessor *schema.Predecessor `json:"predecessor,omitempty"`
	// Rearm is absent unless the function was deployed to rearm its timers.
	Rearm *schema.RearmProgress `json:"rearm,omitempty"`
}

// ProblemSeparator stands between the problems of a Status.
const ProblemSeparator = " | "

// OneStatus answers a request for one function's status.
type OneStatus struct {
	App   Status `json:"app"`
	Nodes int    `json:"num_eventing_nodes"`
}

// AllStatus answers a request for every function's status.
type AllStatus struct {
	Apps  []Status `json:"apps"`
	Nodes int      `json:"num_eventing_nodes"`
}

// Stats is what has been counted for a function since its deploy.
type Stats struct {
	Name     string               `json:"function_name"`
	ID       uint32               `json:"function_id"`
	Scope    schema.FunctionScope `json:"function_scope"`
	Boundary string               `json:"dcp_feed_boundary"`
	// Remaining is absent when the source could not be asked.
	Remaining  *Remaining      `json:"events_remaining,omitempty"`
	Execution  ExecutionStats  `json:"execution_stats"`
	Failures   schema.Counters `json:"failure_stats"`
	Processing schema.Counters `json:"event_processing_stats"`
	WorkerPIDs map[string]int  `json:"worker_pids"`
	Latency

	State schema.State `json:"composite_status"`
	// Limited means that events are waiting on the function's concurrency cap.
	Limited  bool     `json:"limited_by_concurrency"`
	Problems []string `json:"problems,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Findings are the diagnosis that Problems sums up.
	Findings schema.Findings `json:"findings,omitempty"`
	// DeadLetters counts those that are waiting, from this deployment or an earlier one.
	DeadLetters int `json:"dead_letters_waiting"`
	// Timers is absent unless the function is deployed or paused, and uses them.
	Timers *TimerStats `json:"timers,omitempty"`
	// Rearm is as in Status.
	Rearm *schema.RearmProgress `json:"rearm,omitempty"`
	// ReplayFrom is the earliest time that a replay can start at.
	ReplayFrom time.Time `json:"replay_from,omitzero"`
}

// Remaining counts the source's seqnos that a function has still to pass.
type Remaining struct {
	Backlog uint64 `json:"dcp_backlog"`
}

// Outcome is what became of a revision.
type Outcome string

// The outcomes. The last two mean that the definition is sound but was not stored.
const (
	Created       Outcome = "created"
	Saved         Outcome = "saved"
	Unchanged     Outcome = "unchanged"
	Restarting    Outcome = "restarting"
	NeedsPause    Outcome = "needs_pause"
	NeedsUndeploy Outcome = "needs_undeploy"
)

// Revision answers a request to revise a function.
type Revision struct {
	Outcome Outcome `json:"outcome"`
}

// Keyspace is a collection in a listing.
type Keyspace struct {
	Name string `json:"keyspace"`
	schema.Keyspace
	// Table is whether the bucket is a PostgreSQL connection.
	Table bool `json:"table,omitempty"`
}

// Stored answers a write of one document.
type Stored struct {
	JSON bool `json:"json"`
}

// Loaded answers a load of documents.
type Loaded struct {
	Documents int `json:"loaded"`
}
