package api

func (s *server) metricsRoutes() routes { return nil }
