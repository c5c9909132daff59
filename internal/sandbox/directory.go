package sandbox

import (
	"context"
	"log/slog"
	"net"
	"time"

	"millrace/internal/sandbox/kv"
	"millrace/internal/sandbox/topology"
)

func portOf(address net.Addr) int { return address.(*net.TCPAddr).Port }

// AdvertiseEventing tells clients that the port of this address, on the sandbox's host, has Eventing's REST API.
func (s *Server) AdvertiseEventing(api net.Addr) {
	s.cluster.Edit(func(m *topology.Map) { m.Eventing = portOf(api) })
}

// Admit lets guests sign in to the KV port.
func (s *Server) Admit(guests kv.Guests) { s.account.Admit(guests) }

// ServeDirectory is a KV port with no buckets, until ctx ends. It signs SDKs in and gives
// them a cluster map, which is the only way that they have of finding the REST API.
// secure says that both ports speak TLS.
func ServeDirectory(ctx context.Context, listener net.Listener, api net.Addr, secure bool, account *kv.Account, gate kv.Gate, logger *slog.Logger) {
	cluster := topology.NewCluster(int(time.Now().Unix()), topology.Ports{KV: portOf(listener.Addr()), Mgmt: portOf(api)})
	cluster.Edit(func(m *topology.Map) { m.Eventing, m.TLS = portOf(api), secure })
	server := &kv.Server{Node: topology.Node{Cluster: cluster}, Account: account, Gate: gate, Outages: &kv.Outages{}, Log: logger}
	server.Serve(ctx, listener)
}
