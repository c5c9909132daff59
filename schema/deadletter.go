package schema

import "time"

// DeadLetter is an event whose handler failed.
type DeadLetter struct {
	Time       time.Time `json:"time"`
	Deployment string    `json:"deployment"`
	Error      string    `json:"error"`
	Stack      string    `json:"stack,omitempty"`
	// Line, Column and SourceLine say where in the function's code it failed.
	Line       int    `json:"line,omitempty"`
	Column     int    `json:"column,omitempty"`
	SourceLine string `json:"source_line,omitempty"`
	// Change is stored after the record, not inside it, since it can be large.
	Change Change `json:"-"`
}
