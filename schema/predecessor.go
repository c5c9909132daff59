package schema

import (
	"strconv"
	"strings"
)

// Predecessor is the Couchbase Eventing function that a definition was exported from.
type Predecessor struct {
	HandlerUUID uint32 `json:"handleruuid"`
	InstanceID  string `json:"function_instance_id"`
}

// NotePredecessor remembers the ids in a definition from Couchbase. Any other leaves them as they were.
func (r *FunctionRecord) NotePredecessor(given *Function) {
	if given.HandlerUUID != 0 && given.Version != publishedVersion && given.HandlerUUID != r.Published().HandlerUUID {
		r.Predecessor = &Predecessor{given.HandlerUUID, given.InstanceID}
	}
}

// TakesOverFrom returns the function whose writes the deployment skips like its own, or nil.
func (r *FunctionRecord) TakesOverFrom() *Predecessor {
	if r.Deployment == nil || !r.Deployment.TakesOver {
		return nil
	}
	return r.Predecessor
}

// Is reports whether a marker's instance is this function. Up to 7.6 that is the two ids
// joined by a dash, and a save can renew the second. From 8.0 it is the second, whole.
func (p *Predecessor) Is(instance string) bool {
	handler, _, joined := strings.Cut(instance, "-")
	return joined && handler == strconv.FormatUint(uint64(p.HandlerUUID), 10) || instance != "" && instance == p.InstanceID
}
