package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/kv"
	"millrace/internal/sandbox/mgmt"
	"millrace/internal/sandbox/topology"
)

// node is a KV and a management port. All nodes serve the one engine, each for its own vBuckets.
type node struct {
	kv, mgmt *door
}

func listen(kvAddr, mgmtAddr string) (*node, error) {
	kvListener, err := net.Listen("tcp", kvAddr)
	if err != nil {
		return nil, fmt.Errorf("sandbox KV port: %w", err)
	}
	mgmtListener, err := net.Listen("tcp", mgmtAddr)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("sandbox management port: %w", err), kvListener.Close())
	}
	return &node{kv: &door{Listener: kvListener}, mgmt: &door{Listener: mgmtListener}}, nil
}

func (n *node) ports() topology.Ports {
	return topology.Ports{KV: portOf(n.kv.Addr()), Mgmt: portOf(n.mgmt.Addr())}
}

func (s *Server) serve(ctx context.Context, n *node, index int) {
	at := topology.Node{Cluster: s.cluster, Index: index}
	kvServer := &kv.Server{Engine: s.engine, Node: at, Account: s.account, Compress: s.options.Compress, Outages: &s.outages, Log: s.log}
	api := &mgmt.API{Engine: s.engine, Node: at, Partitions: s.partitions, OnBehalfOf: s.options.OnBehalfOf, Authorize: s.account.Matches}
	s.running.Go(func() { kvServer.Serve(ctx, s.secured(n.kv)) })
	s.running.Go(func() { api.Serve(ctx, s.secured(n.mgmt), s.log) })
}

func (s *Server) secured(listener net.Listener) net.Listener {
	if s.options.TLS == nil {
		return listener
	}
	return tls.NewListener(listener, s.options.TLS)
}

// Node is the sandbox's second node.
type Node struct {
	server *Server
	*node
}

// AddNode starts a second node on free ports of 127.0.0.1, with no active vBuckets yet. From then on
// each vBucket has a replica on its other node, which lags only under HoldPersistence.
// It can be called once, and lasts until the sandbox is closed.
func (s *Server) AddNode() (*Node, error) {
	if s.cluster.Map().Replicas > 0 {
		return nil, errors.New("the sandbox has had its second node")
	}
	n, err := listen(defaultListen, defaultListen)
	if err != nil {
		return nil, err
	}
	s.cluster.Edit(func(m *topology.Map) { m.Nodes, m.Replicas = []topology.Ports{m.Nodes[0], n.ports()}, 1 })
	s.serve(s.ctx, n, 1)
	return &Node{s, n}, nil
}

// KVAddr is the host:port of the node's KV and DCP service.
func (n *Node) KVAddr() string { return n.kv.Addr().String() }

// Rebalance makes the chosen vBuckets of every bucket active on this node, and the rest on the first.
// Those that move keep their history, and their streams end with state-changed.
func (n *Node) Rebalance(chosen func(vb uint16) bool) {
	var moved [topology.MaxPartitions]bool
	n.server.cluster.Edit(func(m *topology.Map) {
		for vb, before := range m.Active {
			if m.Active[vb] = 0; chosen(uint16(vb)) {
				m.Active[vb] = 1
			}
			moved[vb] = m.Active[vb] != before
		}
	})
	for _, bucket := range n.server.engine.Buckets() {
		bucket.EndStreams(memd.StreamEndStateChanged, func(vb uint16) bool { return moved[vb] })
	}
}

// Kill closes the node's connections, and each new one, until Revive. The cluster map still names it.
func (n *Node) Kill() { n.kv.shut(true); n.mgmt.shut(true) }

// Revive undoes Kill.
func (n *Node) Revive() { n.kv.shut(false); n.mgmt.shut(false) }

// SilenceDCP is the Server's, for this node alone.
func (n *Node) SilenceDCP(bucket string) { n.server.outages.SilenceDCP(bucket, 1) }

// FailOver kills the node and takes it off the cluster map for good. The first node promotes
// its replicas, each on a new history that lacks what was written under HoldPersistence.
func (n *Node) FailOver() (err error) {
	n.Kill()
	cluster := n.server.cluster
	for _, bucket := range n.server.engine.Buckets() {
		for vb, active := range cluster.Map().Active[:bucket.Partitions()] {
			if active == 1 {
				err = errors.Join(err, bucket.Promote(uint16(vb)))
			}
		}
	}
	cluster.Edit(func(m *topology.Map) { m.Nodes, m.Active = m.Nodes[:1], [topology.MaxPartitions]uint8{} })
	return err
}

// AdvertiseExternal has each node give inside as its name, and outside as its alternate
// address on the network "external", as a cluster behind NAT does.
func (s *Server) AdvertiseExternal(inside, outside string) {
	s.cluster.Edit(func(m *topology.Map) { m.Inside, m.Outside = inside, outside })
}
