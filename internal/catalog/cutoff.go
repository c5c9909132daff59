package catalog

import (
	"context"
	"time"

	"millrace/internal/tasks"
)

const (
	probeEvery = 2 * time.Second
	// longestElection is a little over what a NATS cluster takes to replace a leader.
	longestElection = 10 * time.Second
)

// AvoidCutOffNode moves the connection to another NATS node whenever writes have failed for longer than
// an election takes, until ctx ends. A node that has lost its peers keeps its clients, and answers their pings.
func (c *Catalog) AvoidCutOffNode(ctx context.Context) {
	b := c.Heartbeats.kv
	for worked := time.Now(); tasks.Sleep(ctx, probeEvery) == nil; {
		var err error
		if b.js.Conn().ConnectedClusterName() != "" {
			writing, cancel := context.WithTimeout(ctx, probeEvery)
			_, err = b.Put(writing, "probe", nil)
			cancel()
		}
		if err == nil {
			worked = time.Now()
		} else if time.Since(worked) > longestElection {
			worked = time.Now()
			_ = b.js.Conn().ForceReconnect() // It fails only on a closed connection.
		}
	}
}
