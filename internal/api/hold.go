package api

func (s *server) holdRoutes() routes { return nil }
