package api

func (s *server) backupRoutes() routes { return nil }
