package catalog

import "millrace/schema"

// Services are kept beside the workers' heartbeats, and keyed by an id of each copy.
func (c *Catalog) Services() Table[schema.ServiceHeartbeat] {
	return Table[schema.ServiceHeartbeat]{c.Heartbeats.kv, "service."}
}
