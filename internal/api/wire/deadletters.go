package wire

import (
	"encoding/json"
	"time"
)

// DeadLetter is a failed event in a listing, without the document's body.
type DeadLetter struct {
	// Letter is the letter's own id.
	Letter   string    `json:"letter"`
	Group    string    `json:"group"`
	Time     time.Time `json:"time"`
	Keyspace string    `json:"keyspace"`
	Key      string    `json:"id"`
	// RawKey is set when the key is not UTF-8, which Key cannot show.
	RawKey []byte `json:"id_base64,omitempty"`
	Event  string `json:"event"`
	Failure
	Attempts   int  `json:"attempts"`
	Superseded bool `json:"superseded"`
}

// Failure is an error, and where in the function's code it was thrown.
type Failure struct {
	Error      string `json:"error"`
	Stack      string `json:"stack,omitempty"`
	Line       int    `json:"line,omitempty"`
	Column     int    `json:"column,omitempty"`
	SourceLine string `json:"source_line,omitempty"`
}

// WholeDeadLetter has Document if the event's document is JSON, Binary if it is not, and neither for a deletion.
type WholeDeadLetter struct {
	DeadLetter
	CAS      uint64          `json:"cas,string"`
	Document json.RawMessage `json:"document,omitempty"`
	Binary   []byte          `json:"document_base64,omitempty"`
}

// DeadLetterGroup is the letters with one kind of error. Failure is that of the last.
type DeadLetterGroup struct {
	Group      string    `json:"group"`
	Count      int       `json:"count"`
	Superseded int       `json:"superseded"`
	First      time.Time `json:"first"`
	Last       time.Time `json:"last"`
	Failure
}

// DeadLetterSelector picks the letters that match every field that is set. With none it picks nothing.
type DeadLetterSelector struct {
	Letters []string `json:"letters,omitempty"`
	Key     string   `json:"key,omitempty"`
	// RawKey is for a key that is not UTF-8.
	RawKey []byte `json:"key_base64,omitempty"`
	// Group is the id of a DeadLetterGroup.
	Group string `json:"error,omitempty"`
	// Superseded picks those that a retry has marked so.
	Superseded bool `json:"superseded,omitempty"`
	All        bool `json:"all,omitempty"`
	// Force makes a retry run superseded letters too.
	Force bool `json:"force,omitempty"`
}

// Dropped answers a drop.
type Dropped struct {
	Dropped int `json:"dropped"`
}
