package sandbox

// DenySystemXattrs makes the user one with data_writer and not bucket_full_access, or undoes that:
// a write to an xattr that starts with _ is denied, on the connections that are open too.
func (s *Server) DenySystemXattrs(deny bool) { s.outages.NoSystemXattrs.Store(deny) }
