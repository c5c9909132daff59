package schema

import "time"

// State is a function's place in its lifecycle, named as in Couchbase's
// composite_status. Requests set the "-ing" states; the controller ends them.
type State string

// The lifecycle states.
const (
	Undeployed  State = "undeployed"
	Deploying   State = "deploying"
	Deployed    State = "deployed"
	Pausing     State = "pausing"
	Paused      State = "paused"
	Undeploying State = "undeploying"
)

// Settled reports whether no transition is under way.
func (s State) Settled() bool { return s == Undeployed || s == Deployed || s == Paused }

// FunctionRecord is a saved function. Its catalog key is made from the printed name.
type FunctionRecord struct {
	// ID lasts from the first save until the function is deleted.
	ID       string   `json:"id"`
	Function Function `json:"function"`
	State    State    `json:"state"`
	// Deployment is nil exactly when State is Undeployed.
	Deployment *Deployment `json:"deployment,omitempty"`
	// Problem is why the last transition was given up.
	Problem string `json:"problem,omitempty"`
	// Predecessor is from the last Couchbase export that was saved here.
	Predecessor *Predecessor `json:"predecessor,omitempty"`
	// Owner is the user whose rights the function runs with.
	Owner UserRef `json:"owner,omitzero"`
	// SecretsFrom last gave a secret of a URL binding.
	SecretsFrom UserRef `json:"secrets_from,omitzero"`
	// Reached covers all that earlier runs could have put in the log, dead letters and timers.
	Reached Roles `json:"reached,omitempty"`
}

// Deployment lasts from a deploy to its undeploy, across pauses.
type Deployment struct {
	// ID is the function instance id that marks the function's own writes.
	ID string `json:"id"`
	// Run counts the deploy and each resume. A worker serves exactly one run.
	Run int `json:"run"`
	// FromNow skips the changes made before the deploy.
	FromNow bool `json:"from_now,omitempty"`
	// StartPaused stores the starting position and then pauses.
	StartPaused bool `json:"start_paused,omitempty"`
	// TakesOver is a deploy from now that started paused, which leaves time for a predecessor to stop.
	TakesOver bool `json:"takes_over,omitempty"`
	// RearmSince is the time of a deploy that first passes over the existing documents for their timers.
	RearmSince time.Time `json:"rearm_since,omitzero"`
	// Log is set once the deployment has joined a log and every lane has its position.
	Log *Log `json:"log,omitempty"`
	// Timers is set for good once the code may create one.
	Timers bool `json:"timers,omitempty"`
	// PausedAt is when a pause last stopped the function.
	PausedAt time.Time `json:"paused_at,omitzero"`
	// OnDeploy is this run's call of that handler.
	OnDeploy OnDeployCall `json:"on_deploy,omitzero"`
	// Replay is the last one that was asked for.
	Replay *Replay `json:"replay,omitempty"`
	// Hold keeps the function paused.
	Hold *Hold `json:"hold,omitempty"`
	// Releases counts the holds that have ended at a new boundary. Each unsets Log until the lanes have their new positions.
	Releases int `json:"releases,omitempty"`
	// Grants are the owner's roles that this run rests on. Admin's functions have none.
	Grants Roles `json:"grants,omitempty"`
	// LastRun is kept from the first change during a pause until the function is deployed again.
	LastRun *LastRun `json:"last_run,omitempty"`
	// Restarting lasts from the pause for a new definition until that, or LastRun, runs or has failed to.
	Restarting bool `json:"restarting,omitempty"`
	// Reverted is why the last restart went back to LastRun. It stays until the next accepted request.
	Reverted string `json:"reverted,omitempty"`
	// CountedBefore is what the counters stood at when the statistics were last reset.
	CountedBefore Counters `json:"counted_before,omitempty"`
}

// LastRun is a definition that has run, with its secrets.
type LastRun struct {
	Function    Function `json:"function"`
	Owner       UserRef  `json:"owner,omitzero"`
	SecretsFrom UserRef  `json:"secrets_from,omitzero"`
}

// OnDeployCall lets one of a function's workers run OnDeploy while the others wait.
type OnDeployCall struct {
	Worker string `json:"worker"`
	// Calls is above 1 if a worker died during the call.
	Calls int  `json:"calls"`
	Done  bool `json:"done"`
}

// Reverted is why the function has its previous definition back, or empty.
func (r *FunctionRecord) Reverted() string {
	if r.Deployment == nil {
		return ""
	}
	return r.Deployment.Reverted
}

// WantsWorkers reports whether consumers should be running the function.
func (r *FunctionRecord) WantsWorkers() bool {
	return (r.State == Deploying || r.State == Deployed) && r.Deployment.Log != nil
}
