// Package trouble lets a service say that it is alive, and which of its jobs are failing.
package trouble

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/deadletter"
	"millrace/internal/store"
	"millrace/schema"
)

// kinds has the particular errors before those that they wrap.
var kinds = []struct {
	err  error
	kind schema.TroubleKind
}{
	{store.ErrNoBucket, schema.KeyspaceMissing},
	{store.ErrNoCollection, schema.KeyspaceMissing},
	{store.ErrSignIn, schema.SignInRefused},
	{store.ErrRoleMissing, schema.RoleMissing},
	{store.ErrNotReplicated, schema.NotReplicated},
	{store.ErrCommitUnseen, schema.CommitUnseen},
	{store.ErrUnavailable, schema.StoreUnreachable},
	{deadletter.ErrFull, schema.DeadLettersFull},
	{nats.ErrNoResponders, schema.JetStreamFailing},
	{nats.ErrTimeout, schema.JetStreamFailing},
}

// Of describes a failure of the activity what, which may be empty.
func Of(what string, err error, lanes ...int) schema.Trouble {
	return schema.Trouble{Lanes: lanes, Kind: kindOf(err), Cause: strings.TrimPrefix(what+": "+err.Error(), ": ")}
}

func kindOf(err error) schema.TroubleKind {
	for _, k := range kinds {
		if errors.Is(err, k.err) {
			return k.kind
		}
	}
	if _, ok := errors.AsType[jetstream.JetStreamError](err); ok {
		return schema.JetStreamFailing
	}
	return ""
}

// Merge returns one trouble for each cause, in order, with all the lanes that it holds up.
func Merge(troubles []schema.Trouble) (merged []schema.Trouble) {
	byCause := map[string][]schema.Trouble{}
	for _, t := range troubles {
		byCause[t.Cause] = append(byCause[t.Cause], t)
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		var lanes []int
		for _, t := range byCause[cause] {
			if len(t.Lanes) == 0 {
				lanes = nil
				break
			}
			lanes = append(lanes, t.Lanes...)
		}
		slices.Sort(lanes)
		merged = append(merged, schema.Trouble{Lanes: slices.Compact(lanes), Kind: byCause[cause][0].Kind, Cause: cause})
	}
	return merged
}
