package schema

import (
	"slices"
	"time"
)

// VersionsKept is how many of a function's newest definitions its history has.
const VersionsKept = 20

// FunctionVersion is a definition that a function has had.
type FunctionVersion struct {
	// Number counts from 1.
	Number int       `json:"number"`
	Time   time.Time `json:"time"`
	// Function has no secrets and no lifecycle flags.
	Function Function `json:"function"`
	// Failed means that it was replaced after it could not start.
	Failed bool `json:"failed,omitempty"`
}

// Versioned returns the definition as a history keeps it.
func (r *FunctionRecord) Versioned() Function {
	f := r.Published()
	f.Version, f.HandlerUUID, f.InstanceID = "", 0, ""
	delete(f.Settings, DeploymentStatus)
	delete(f.Settings, ProcessingStatus)
	return f
}

// LostSecret names a URL binding whose secret other does not have for the same server, or returns "".
func (c *Config) LostSecret(other *Config) (alias string) {
	for _, binding := range c.URLs {
		var kept URLBinding
		if i := slices.IndexFunc(other.URLs, func(b URLBinding) bool { return b.Alias == binding.Alias }); i >= 0 && other.URLs[i].origin() == binding.origin() {
			kept = other.URLs[i]
		}
		for kind, secret := range binding.secrets() {
			if secret != "" && kept.secrets()[kind] == "" {
				return binding.Alias
			}
		}
	}
	return ""
}
