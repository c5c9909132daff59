package wire

import "time"

// DeadLetter is a failed event in a listing, without the document's body.
type DeadLetter struct {
	Time     time.Time `json:"time"`
	Keyspace string    `json:"keyspace"`
	Key      string    `json:"id"`
	// RawKey is set when the key is not UTF-8, which Key cannot show.
	RawKey     []byte `json:"id_base64,omitempty"`
	Event      string `json:"event"`
	Error      string `json:"error"`
	Stack      string `json:"stack,omitempty"`
	Line       int    `json:"line,omitempty"`
	Column     int    `json:"column,omitempty"`
	SourceLine string `json:"source_line,omitempty"`
}
