package schema

import (
	"errors"
	"fmt"
)

// DataFormat is the version of a data folder, and of millrace's part of JetStream, each as a whole. It stands for
// what has no version of its own: the names of files, streams and keys, log lines, and the markers of write-backs.
// Raise it with any stored change that an earlier release would misread, so that such a release stops before it
// touches anything. internal/formats says how to add that version's samples.
const DataFormat = 1

// ErrNewerFormat ends the sentence that refuses what a later release has stored.
var ErrNewerFormat = errors.New("which this millrace cannot read: upgrade it")

// CheckDataFormat refuses the data in a place if its format is newer than DataFormat.
func CheckDataFormat(place string, version int) error {
	if version > DataFormat {
		return errNewerFormat("data in "+place, version)
	}
	return nil
}

func errNewerFormat(what string, version int) error {
	return fmt.Errorf("stored %s has format version %d, %w", what, version, ErrNewerFormat)
}
