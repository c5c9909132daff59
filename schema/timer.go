package schema

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Timer is a pending timer's record in the metadata keyspace.
type Timer struct {
	// Due is in Unix milliseconds.
	Due int64 `json:"due"`
	// Worker has claimed the timer, to run its callback.
	Worker   string `json:"worker,omitempty"`
	Callback string `json:"callback"`
	// Reference tells one of a callback's timers from another.
	Reference string `json:"reference"`
	// Context is absent for undefined.
	Context json.RawMessage `json:"context,omitempty"`
	// Version is the CAS with which the timer was created. The first claim stores it.
	Version uint64 `json:"created_cas,omitempty,string"`
	// Failures counts the attempts so far of a callback that is being retried.
	Failures int `json:"failures,omitempty"`
}

// ID is the same for a timer and those that overwrite it.
func (t *Timer) ID() TimerID { return NewTimerID(t.Callback, t.Reference) }

// Firing returns the timer as an event of its function, which a dead letter can keep.
func (t *Timer) Firing(metadata *Collection, partition uint16) *Change {
	return &Change{Op: Firing, Key: []byte(t.Callback + ":" + t.Reference), Body: t.Context, JSON: true,
		Collection: metadata, Partition: partition, CAS: t.Version}
}

// Callback names the function that a Firing calls.
func (c *Change) Callback() string {
	name, _, _ := strings.Cut(string(c.Key), ":")
	return name
}

// TimerSubject is where the scheduler of a deployment, which may be "*", takes a TimerRequest.
func TimerSubject(metadata Keyspace, deployment string) string {
	return "millrace.timers." + base64.RawURLEncoding.EncodeToString([]byte(metadata.String())) + "." + deployment
}

// TimerRequest asks for up to Max due timers. The reply comes once there is one, or after
// TimerPatienceSeconds. With no Max it comes at once, and the worker's earlier request is dropped.
type TimerRequest struct {
	Worker string `json:"worker,omitempty"`
	Max    int    `json:"max,omitempty"`
}

// TimerPatienceSeconds is how long a scheduler holds a request.
const TimerPatienceSeconds = 2

// TimerReply names timers that were due when the scheduler last saw their records.
type TimerReply struct {
	// IDs is TimerIDs, one after another.
	IDs []byte `json:"ids,omitempty"`
	// Pending counts the deployment's records. While Loading, there may be more.
	Pending int  `json:"pending"`
	Loading bool `json:"loading,omitempty"`
}
