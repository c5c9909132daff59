package catalog

import "millrace/schema"

// Leases expire as heartbeats do, and are keyed by what they are for.
func (c *Catalog) Leases() Table[schema.Lease] {
	return Table[schema.Lease]{c.Heartbeats.kv, "lease."}
}

// Services are kept beside the workers' heartbeats, and keyed by an id of each copy.
func (c *Catalog) Services() Table[schema.ServiceHeartbeat] {
	return Table[schema.ServiceHeartbeat]{c.Heartbeats.kv, "service."}
}

// TimerStats are kept beside the lanes, and keyed by the deployment's id.
func (c *Catalog) TimerStats() Table[schema.TimerStats] {
	return Table[schema.TimerStats]{c.Lanes.kv, "timers."}
}
