package sandbox

// RefuseWritesWhile makes clients' writes fail as temporary while full returns an error.
func (s *Server) RefuseWritesWhile(full func() error) { s.engine.RefuseWritesWhile(full) }

// OutOfSpace reports whether a write is waiting for the disk to have room. Close would wait too.
func (s *Server) OutOfSpace() bool { return s.engine.OutOfSpace() }
