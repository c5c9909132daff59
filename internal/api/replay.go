package api

func (s *server) replayRoutes() routes {
	return routes{}
}
