package wire

import (
	"encoding/json"

	"millrace/schema"
)

// TrialRequest asks for one event to be tried or debugged. It has one of Key, Letter and Next.
type TrialRequest struct {
	// Function, if left out, is the saved one.
	Function *schema.Function `json:"function,omitempty"`

	Key string `json:"key,omitempty"`
	// Keyspace is the key's, if the source has wildcards.
	Keyspace string `json:"keyspace,omitempty"`
	// Event is update, which is the default, delete or expiry.
	Event string `json:"event,omitempty"`
	// Document takes the place of the stored one.
	Document json.RawMessage `json:"document,omitempty"`

	Letter string `json:"letter,omitempty"`

	// The rest is for the debugger alone.
	Next      bool   `json:"next,omitempty"`
	KeyPrefix string `json:"key_prefix,omitempty"`
	schema.DebugSetup
}

// Tried is what an event would do.
type Tried struct {
	Event *schema.TrialEvent `json:"event,omitempty"`
	schema.TrialResult
	Effects []schema.Effect `json:"effects"`
}

// DebuggerState says whether a function may be debugged.
type DebuggerState struct {
	Enabled bool `json:"enabled"`
}
