package schema

import "time"

// DrainGrace is how long a worker may drain once its service stops. In a
// pause, it has that on top of the time that an invocation may take.
const DrainGrace = 10 * time.Second

// Heartbeat says that a worker is alive. It expires unless it is renewed.
type Heartbeat struct {
	Deployment string `json:"deployment"`
	Worker     string `json:"worker"`
	Run        int    `json:"run"`
	PID        int    `json:"pid"`
	// Consumer is the host and process id of the service that started the worker.
	Consumer string `json:"consumer,omitempty"`
	// Deaths counts the workers of this run that the consumer has had to replace.
	Deaths int `json:"deaths,omitempty"`
	// Lanes counts the lanes that the worker is reading.
	Lanes int `json:"lanes"`
	// Problem is the first of its troubles, or why it has given up.
	Problem string `json:"problem,omitempty"`
	// Fatal means that Problem lies in the function and will not pass by itself.
	Fatal bool `json:"fatal,omitempty"`
	// Limited means that events are waiting on the function's concurrency cap.
	Limited   bool      `json:"limited,omitempty"`
	Latencies Latencies `json:"latencies,omitzero"`
	Activity
}

// Service is a part of millrace that keeps a ServiceHeartbeat.
type Service string

// The services.
const (
	Producer   Service = "producer"
	Consumer   Service = "consumer"
	Controller Service = "controller"
	Scheduler  Service = "scheduler"
)

// ServiceHeartbeat says that one copy of a service is alive. It expires unless it is renewed.
type ServiceHeartbeat struct {
	Service Service `json:"service"`
	// Troubles are by the id of the log or deployment that they hold up, or by the metadata keyspace.
	Troubles map[string][]Trouble `json:"troubles,omitempty"`
}

// Trouble is a failure that is being retried.
type Trouble struct {
	// Lanes is empty if the trouble is not confined to some.
	Lanes []int       `json:"lanes,omitempty"`
	Kind  TroubleKind `json:"kind,omitempty"`
	Cause string      `json:"cause"`
}

// TroubleKind groups the causes that have the same way out. It is empty for the rest.
type TroubleKind string

// The kinds of trouble.
const (
	StoreUnreachable TroubleKind = "store_unreachable"
	KeyspaceMissing  TroubleKind = "keyspace_missing"
	SignInRefused    TroubleKind = "sign_in_refused"
	RoleMissing      TroubleKind = "role_missing"
	NotReplicated    TroubleKind = "not_replicated"
	CommitUnseen     TroubleKind = "commit_unseen"
	DeadLettersFull  TroubleKind = "dead_letters_full"
	JetStreamFailing TroubleKind = "jetstream_failing"
)

// Activity is what a worker is doing, which tells a slow lane from a stalled one.
type Activity struct {
	Troubles []Trouble `json:"troubles,omitempty"`
	// Occupied lanes have events that wait for a running handler, or for a retry.
	Occupied []int `json:"occupied,omitempty"`
	// Overdue is the event that has run longest, if that is longer than its timeout.
	Overdue *OverdueEvent `json:"overdue,omitempty"`
}

// OverdueEvent is an event whose handler has not returned.
type OverdueEvent struct {
	Lane int           `json:"lane"`
	Key  []byte        `json:"key"`
	By   time.Duration `json:"by"`
}
