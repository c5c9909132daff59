package schema

import (
	"crypto/rand"
	"strings"
)

// NewID returns 60 random bits as text that is safe in subjects, keys and stream names.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }
