package schema

import (
	"fmt"
	"strconv"
	"time"
)

// DeadLetter is an event whose handler failed.
type DeadLetter struct {
	// ID is LetterID of the event, and Group is shared by letters with the same kind of error.
	ID    string `json:"id"`
	Group string `json:"group"`
	// Time is that of the last failure, and Deployment the one in which it first failed.
	Time       time.Time `json:"time"`
	Deployment string    `json:"deployment"`
	Error      string    `json:"error"`
	Stack      string    `json:"stack,omitempty"`
	// Line, Column and SourceLine say where in the function's code it failed.
	Line       int    `json:"line,omitempty"`
	Column     int    `json:"column,omitempty"`
	SourceLine string `json:"source_line,omitempty"`
	Attempts   int    `json:"attempts"`
	// Superseded means that a retry found a later change of the document.
	Superseded bool   `json:"superseded,omitempty"`
	Origin     Origin `json:"origin"`
	// Change has no body or xattrs in the record: a frame of Size bytes has the whole of it.
	Change Change `json:"change"`
	Size   int    `json:"size"`
	// Parts are the messages with all but the end of a frame that is too large for one.
	Parts []uint64 `json:"parts,omitempty"`
}

// LetterID names an event's dead letter. It is the start of the event's own id.
func LetterID(change *Change, origin Origin) string {
	event := *change
	event.OriginCAS = origin.CAS
	return event.EventID()[:16]
}

// LetterRef is where a dead letter is stored.
type LetterRef struct {
	Seq     uint64   `json:"seq"`
	Subject string   `json:"subject"`
	Parts   []uint64 `json:"parts,omitempty"`
}

// RetrySubject is where the worker that holds a lane takes a RetryRequest.
func RetrySubject(deployment string, lane int) string {
	return "millrace.retry." + deployment + "." + strconv.Itoa(lane)
}

// RetryRequest asks a lane to run dead letters. It may be repeated: a letter that has run is no longer at its Seq.
type RetryRequest struct {
	ID      uint64      `json:"id"`
	Letters []LetterRef `json:"letters"`
	Force   bool        `json:"force,omitempty"`
}

// RetryReply comes once the outcomes of a RetryRequest are stored.
type RetryReply struct {
	RetryCounts
	// Left has the Seq of each letter that had not run when the lane stopped.
	Left []uint64 `json:"left,omitempty"`
}

// RetryCounts is what became of retried letters.
type RetryCounts struct {
	Succeeded  int `json:"succeeded"`
	Failed     int `json:"failed"`
	Superseded int `json:"superseded"`
	// Gone were dropped, or retried by another request, before their turn.
	Gone int `json:"gone"`
}

// Add adds other's counts to c.
func (c *RetryCounts) Add(other RetryCounts) {
	c.Succeeded += other.Succeeded
	c.Failed += other.Failed
	c.Superseded += other.Superseded
	c.Gone += other.Gone
}

func (c RetryCounts) String() string {
	text := fmt.Sprintf("%d succeeded, %d failed again, %d superseded", c.Succeeded, c.Failed, c.Superseded)
	if c.Gone > 0 {
		text += fmt.Sprintf(", %d dropped or run meanwhile", c.Gone)
	}
	return text
}
