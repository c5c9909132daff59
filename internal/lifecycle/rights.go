package lifecycle

import (
	"context"

	"millrace/internal/access"
	"millrace/schema"
)

// ForCallers has the Service allow only what the principal in each context may do. Without it, it acts as admin.
func (s *Service) ForCallers() *Service {
	s.forCallers = true
	return s
}

func (s *Service) caller(ctx context.Context) access.Principal {
	if s.forCallers {
		return access.From(ctx)
	}
	return access.Principal{Roles: schema.Roles{access.Admin}}
}
