package engine

import (
	"errors"
	"fmt"

	"millrace/schema"
)

// Causes of a NameError. Any other cause is a name that is not allowed.
var (
	ErrExists   = errors.New("already exists")
	ErrNotFound = errors.New("is not found")

	errBucketName = errors.New("must be 1 to 100 letters, digits or _ - % . and not start with a dot")
	errChildName  = errors.New("must be 1 to 251 letters, digits or _ - % and not start with _ or %")
	errPermanent  = errors.New("cannot be dropped")

	isBucketName = schema.Matcher(`^[\w%-][\w%.-]{0,99}$`)
	isChildName  = schema.Matcher(`^[A-Za-z0-9-][\w%-]{0,250}$`)
)

// NameError refuses a request because of the bucket, scope or collection it names.
type NameError struct {
	Kind, Name string
	Cause      error
}

func (e *NameError) Error() string { return fmt.Sprintf("%s %q %v", e.Kind, e.Name, e.Cause) }
func (e *NameError) Unwrap() error { return e.Cause }
