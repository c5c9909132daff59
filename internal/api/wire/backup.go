package wire

import (
	"time"

	"millrace/schema"
)

// Restored is what a restore has added. It leaves out what an earlier attempt did.
type Restored struct {
	// Taken is when the backup was.
	Taken       time.Time          `json:"taken"`
	Functions   []RestoredFunction `json:"functions"`
	DeadLetters int                `json:"dead_letters"`
	Warnings    []string           `json:"warnings"`
}

// RestoredFunction has the state that the function had in the backup.
type RestoredFunction struct {
	Name  string       `json:"name"`
	State schema.State `json:"state"`
}
