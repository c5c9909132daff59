package sandbox

import "millrace/internal/sandbox/topology"

// AdvertiseExternal has each node give inside as its name, and outside as its alternate
// address on the network "external", as a cluster behind NAT does.
func (s *Server) AdvertiseExternal(inside, outside string) {
	s.cluster.Edit(func(m *topology.Map) { m.Inside, m.Outside = inside, outside })
}
