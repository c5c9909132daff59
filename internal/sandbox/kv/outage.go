package kv

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
)

// Outages makes buckets unreachable, for tests. The zero value has none.
type Outages struct {
	mu    sync.Mutex
	conns map[*conn]bool
	// current is by bucket, and nil until the first.
	current atomic.Pointer[map[string]*outage]
	// Witness, if set, is told of every request.
	Witness atomic.Pointer[func(bucket, command string)]
	// Script, if set, chooses faults for single messages.
	Script atomic.Pointer[Script]
	// NoSystemXattrs denies every write to one.
	NoSystemXattrs atomic.Bool
}

type outage struct {
	// hangs leaves connections open and unanswered. Otherwise they are closed.
	hangs bool
	over  chan struct{}
}

// Begin starts an outage of the bucket, or with "" of the whole port.
func (o *Outages) Begin(bucket string, hangs bool) {
	o.set(bucket, &outage{hangs, make(chan struct{})})
}

// End undoes Begin. Connections that hung go on where they were.
func (o *Outages) End(bucket string) { o.set(bucket, nil) }

func (o *Outages) set(bucket string, next *outage) {
	o.mu.Lock()
	defer o.mu.Unlock()
	all := map[string]*outage{}
	if before := o.current.Load(); before != nil {
		all = maps.Clone(*before)
	}
	if all[bucket] != nil {
		defer close(all[bucket].over)
	}
	all[bucket] = next
	o.current.Store(&all)
	for c := range o.conns {
		if next != nil && !next.hangs && (bucket == "" || c.bucketName() == bucket) {
			c.hangUp(nil)
		}
	}
}

// SilenceDCP makes the bucket's present DCP connections to the chosen nodes send nothing ever again.
func (o *Outages) SilenceDCP(bucket string, nodes ...int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for c := range o.conns {
		if c.bucketName() == bucket && c.isDCP.Load() && slices.Contains(nodes, c.server.Node.Index) {
			c.silenced.Store(true)
		}
	}
}

func (o *Outages) track(c *conn) (untrack func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.conns == nil {
		o.conns = map[*conn]bool{}
	}
	o.conns[c] = true
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		delete(o.conns, c)
	}
}

func (c *conn) bucketName() string {
	if bucket := c.selected.Load(); bucket != nil {
		return bucket.Name()
	}
	return ""
}

// showUse lets other goroutines see what the connection is for.
func (c *conn) showUse() {
	c.selected.Store(c.bucket)
	c.isDCP.Store(c.dcp != nil)
}

// outlast returns nil once no outage holds the connection. It must have no open transaction.
func (c *conn) outlast() error {
	for c.ctx.Err() == nil {
		all := c.server.Outages.current.Load()
		if all == nil {
			return nil
		}
		switch outage := cmp.Or((*all)[""], (*all)[c.bucketName()]); {
		case outage == nil:
			return nil
		case !outage.hangs:
			c.hangUp(nil)
		default:
			select {
			case <-outage.over:
			case <-c.ctx.Done():
			}
		}
	}
	return context.Cause(c.ctx)
}
