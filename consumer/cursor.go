package consumer

import (
	"fmt"

	"millrace/internal/guard"
	"millrace/schema"
)

// advanceCursor returns the event to run for a cursor_aware function, or nil if there is none.
func (inv *invocation) advanceCursor() (event *schema.Change, err error) {
	t := inv.task
	keyspace := t.change.Collection.Keyspace
	inv.stand()
	err = inv.reachStore(keyspace, func() error {
		documents, err := inv.store.Documents(inv.alive, keyspace)
		if err == nil {
			event, err = guard.Advance(inv.alive, inv.inherit(documents), inv.Deployment, t.change, t.origin)
		}
		if inv.wasDropped(inv.alive, keyspace, err) {
			return nil
		}
		return err
	})
	if err != nil {
		inv.count(schema.CursorFailures)
		return nil, fmt.Errorf("store the cursor: %w", err)
	}
	if event == nil && (t.repeat || t.setback != nil) {
		// An old version runs again as it was, and has no cursor to store.
		return t.change, nil
	}
	return event, nil
}
