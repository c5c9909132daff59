package catalog

import "millrace/schema"

// Leases expire as heartbeats do, and are keyed by what they are for.
func (c *Catalog) Leases() Table[schema.Lease] {
	return Table[schema.Lease]{c.Heartbeats.kv, "lease."}
}
