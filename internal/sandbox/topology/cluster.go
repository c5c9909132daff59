package topology

import (
	"maps"
	"strings"
	"sync"
	"sync/atomic"
)

// MaxPartitions is the most vBuckets that a bucket can have.
const MaxPartitions = 1024

// EventingService names the port of Eventing's REST API in a cluster map.
const EventingService = "eventingAdminPort"

// Ports are where one node listens.
type Ports struct{ KV, Mgmt int }

// Map is one revision of the cluster. It is replaced, never changed.
type Map struct {
	Nodes []Ports
	// Active has the node of each vBucket number, in every bucket.
	Active [MaxPartitions]uint8
	// Replicas is 1 once there has been a second node. A replica is on the node that is not active.
	Replicas int
	// Others are the ports of services that another server provides, by their names in a cluster map.
	Others Object
	// Eventing is the port of the REST API, or 0.
	Eventing int
	// TLS says that every port speaks it.
	TLS bool
	// Inside, if set, is every node's name, and Outside its alternate address.
	Inside, Outside string

	revision uint64
	replaced chan struct{}
}

// Replaced is closed once the cluster has a newer map.
func (m *Map) Replaced() <-chan struct{} { return m.replaced }

func (m *Map) services(node int) Object {
	services := Object{"kv": m.Nodes[node].KV, "mgmt": m.Nodes[node].Mgmt}
	if node == 0 {
		maps.Copy(services, m.Others)
	}
	if node == 0 && m.Eventing != 0 {
		services[EventingService] = m.Eventing
	}
	if m.TLS {
		return OverTLS(services)
	}
	return services
}

// OverTLS returns ports under the names that they have if they speak TLS.
func OverTLS(services Object) Object {
	secure := Object{}
	for name, port := range services {
		secure[strings.TrimSuffix(name, "AdminPort")+"SSL"] = port
	}
	return secure
}

// extended describes a node in a cluster map.
func (m *Map) extended(node int, asked bool) Object {
	entry := Object{"thisNode": asked, "services": m.services(node)}
	if m.Inside != "" {
		entry["hostname"] = m.Inside
		entry["alternateAddresses"] = Object{"external": Object{"hostname": m.Outside, "ports": m.services(node)}}
	}
	return entry
}

// copies lists the nodes of a vBucket, active first, with -1 for a replica that has none.
func (m *Map) copies(vb int) []int {
	active := int(m.Active[vb])
	switch {
	case m.Replicas == 0:
		return []int{active}
	case len(m.Nodes) == 1:
		return []int{active, -1}
	}
	return []int{active, 1 - active}
}

// Cluster is what the nodes share.
type Cluster struct {
	// epoch grows with each start, since the ports may have changed.
	epoch   int
	editing sync.Mutex
	current atomic.Pointer[Map]
}

// NewCluster returns one with a single node.
func NewCluster(epoch int, first Ports) *Cluster {
	c := &Cluster{epoch: epoch}
	c.current.Store(&Map{Nodes: []Ports{first}, revision: 1, replaced: make(chan struct{})})
	return c
}

// Map returns the newest revision.
func (c *Cluster) Map() *Map { return c.current.Load() }

// Edit makes the next revision from a shallow copy of the last.
func (c *Cluster) Edit(edit func(*Map)) {
	c.editing.Lock()
	defer c.editing.Unlock()
	next := *c.Map()
	edit(&next)
	next.revision, next.replaced = next.revision+1, make(chan struct{})
	close(c.current.Swap(&next).replaced)
}
