package catalog

import "millrace/schema"

// TimerStats are kept beside the lanes, and keyed by the deployment's id.
func (c *Catalog) TimerStats() Table[schema.TimerStats] {
	return Table[schema.TimerStats]{c.Lanes.kv, "timers."}
}
