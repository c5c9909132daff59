package consumer

import "millrace/schema"

// runIsolated calls the handler. It needs the CPU and a seat.
func (inv *invocation) runIsolated(change *schema.Change) error { return inv.seat.runtime.Run(change) }
