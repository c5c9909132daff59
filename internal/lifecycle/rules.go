// Package lifecycle decides which requests a function accepts in which state, and
// stores them. It only starts transitions: the deployment controller ends them.
package lifecycle

import (
	"time"

	"millrace/internal/api/wire"
	"millrace/schema"
)

// Operation is a request about one function.
type Operation string

// The operations.
const (
	Deploy    Operation = "deploy"
	Undeploy  Operation = "undeploy"
	Pause     Operation = "pause"
	Resume    Operation = "resume"
	Delete    Operation = "delete"
	Save      Operation = "save"
	Configure Operation = "configure"
	Import    Operation = "import"
	Replay    Operation = "replay"
)

const allowed wire.Code = 0

// verdicts is Couchbase 7.6's table, with a column for the three "-ing" states.
var verdicts = map[Operation]struct{ undeployed, deployed, paused, changing wire.Code }{
	Deploy:    {allowed, wire.AlreadyDeployed, wire.Paused, wire.NotBootstrapped},
	Undeploy:  {wire.NotDeployed, allowed, allowed, allowed},
	Pause:     {wire.NotBootstrapped, allowed, wire.Paused, wire.NotBootstrapped},
	Resume:    {wire.NotDeployed, wire.AlreadyDeployed, allowed, wire.NotBootstrapped},
	Delete:    {allowed, wire.NotUndeployed, wire.NotUndeployed, wire.NotUndeployed},
	Save:      {allowed, wire.AlreadyDeployed, allowed, wire.NotBootstrapped},
	Configure: {allowed, allowed, allowed, wire.NotBootstrapped},
	Replay:    {wire.NotDeployed, allowed, allowed, wire.NotBootstrapped},
	Import:    {allowed, wire.AlreadyDeployed, wire.AlreadyDeployed, wire.NotBootstrapped},
}

// reached is the state in which an operation has nothing left to do.
var reached = map[Operation]schema.State{
	Deploy: schema.Deployed, Undeploy: schema.Undeployed, Pause: schema.Paused, Resume: schema.Deployed,
}

// Permit returns a *wire.Error if a function in the given state refuses op.
func Permit(op Operation, name string, state schema.State) error {
	row := verdicts[op]
	code := row.changing
	switch state {
	case schema.Undeployed:
		code = row.undeployed
	case schema.Deployed:
		code = row.deployed
	case schema.Paused:
		code = row.paused
	}
	if code == allowed {
		return nil
	}
	if reached[op] == state {
		// couchbase-cli looks for the end of this text.
		return wire.Errorf(code, "Function: %s already in %s state.", name, state)
	}
	return wire.Errorf(code, "cannot %s function %s while it is %s: %s", op, name, state, wayOut(op, state))
}

func wayOut(op Operation, state schema.State) string {
	switch {
	case !state.Settled():
		return "try again once that has ended"
	case state == schema.Undeployed:
		return "deploy it first"
	case op == Deploy:
		return "resume it, or undeploy it to start afresh"
	case op == Save:
		return "pause or undeploy it first"
	}
	return "undeploy it first"
}

// begin starts the transition of a deploy, undeploy, pause or resume.
func begin(record *schema.FunctionRecord, op Operation, startPaused bool) error {
	if err := Permit(op, record.Function.PrintedName(), record.State); err != nil {
		return err
	}
	switch op {
	case Deploy:
		fromNow := record.Function.Settings.Text(schema.StreamBoundary) == schema.BoundaryFromNow
		record.State = schema.Deploying
		record.Deployment = &schema.Deployment{ID: schema.NewID(), Run: 1, FromNow: fromNow, StartPaused: startPaused, TakesOver: fromNow && startPaused}
	case Resume:
		record.State = schema.Deploying
		record.Deployment.Run++
		record.Deployment.StartPaused, record.Deployment.OnDeploy = false, schema.OnDeployCall{}
	case Pause:
		record.State, record.Deployment.PausedAt = schema.Pausing, time.Now()
	case Undeploy:
		record.State = schema.Undeploying
	}
	return nil
}

// askedFor returns the transition that the lifecycle flags among settings ask of a
// function in the given state, or "" if they ask for what it is or is becoming.
func askedFor(settings schema.Settings, state schema.State) (Operation, error) {
	wasDeployed, wasProcessing := state.Flags()
	deployed, given := settings[schema.DeploymentStatus].(bool)
	if !given {
		deployed = wasDeployed
	}
	processing, given := settings[schema.ProcessingStatus].(bool)
	if !given {
		processing = deployed && (wasProcessing || !wasDeployed)
	}
	switch {
	case deployed == wasDeployed && processing == wasProcessing:
		return "", nil
	case !deployed && processing:
		return "", wire.Errorf(wire.InvalidConfig, "processing_status cannot be true while deployment_status is false")
	case !deployed:
		return Undeploy, nil
	case !processing:
		return Pause, nil
	case wasDeployed:
		return Resume, nil
	}
	return Deploy, nil
}
