package lifecycle

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"millrace/schema"
)

// Tag names a function's definition, whatever its state. It reveals nothing of the secrets.
func Tag(record *schema.FunctionRecord) string {
	atRest := schema.FunctionRecord{ID: record.ID, Function: record.Function, State: schema.Undeployed}
	encoded, _ := json.Marshal(atRest.Published()) // The record has been stored as JSON.
	return fmt.Sprintf("%.16x", sha256.Sum256(encoded))
}

// Condition makes a change depend on the definition that it would replace.
type Condition struct {
	// Check is given the Tag of the revision that the write names, or "" if there is no function.
	Check func(tag string) error
	// Stored is given the Tag that a successful request has left.
	Stored func(tag string)
}

type conditionKey struct{}

// With applies the condition to the changes that a Service makes under the returned context.
func (c Condition) With(ctx context.Context) context.Context {
	return context.WithValue(ctx, conditionKey{}, c)
}

func checkCondition(ctx context.Context, record *schema.FunctionRecord) error {
	c, given := ctx.Value(conditionKey{}).(Condition)
	if !given {
		return nil
	} else if record.ID == "" {
		return c.Check("")
	}
	return c.Check(Tag(record))
}

func reportStored(ctx context.Context, record *schema.FunctionRecord) {
	if c, given := ctx.Value(conditionKey{}).(Condition); given {
		c.Stored(Tag(record))
	}
}
