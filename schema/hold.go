package schema

// Hold stops a function whose position no longer leads to its source's changes.
// The function stays paused until an operator chooses where it starts again.
type Hold struct {
	Reason string `json:"reason"`
	// Replaced means that the source has another identity. Should the first come back, the position is good again.
	Replaced bool `json:"replaced,omitempty"`
}

// Held says why the function is held and how to end that, or returns "".
func (r *FunctionRecord) Held() string {
	if r.Deployment == nil || r.Deployment.Hold == nil || r.State == Undeploying {
		return ""
	}
	return "it is held: " + r.Deployment.Hold.Reason +
		"; choose where it starts again: millrace function resume " + r.Function.PrintedName() + " --from everything (or --from now)"
}
