package schema

import "time"

// Sessions are one user's sign-ins to the console, oldest first.
type Sessions struct {
	Open []Session `json:"open"`
}

// Session holds nothing that signs in.
type Session struct {
	// Digest is the SHA-256 of the browser's secret.
	Digest string `json:"digest"`
	// Stamp changes with the user's password.
	Stamp   string    `json:"stamp"`
	Expires time.Time `json:"expires"`
}
