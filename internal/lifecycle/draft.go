package lifecycle

import (
	"millrace/internal/api/wire"
	"millrace/schema"
)

// Compile returns the first mistake in a draft's code, as a save would. The draft may lack any other part.
func (s *Service) Compile(draft schema.Function) error {
	if len(draft.Code) > schema.MaxDefinitionBytes {
		return wire.Errorf(wire.DefinitionTooLarge, "the code has %d bytes; a whole definition may have %d", len(draft.Code), schema.MaxDefinitionBytes)
	}
	if normalized, err := draft.Normalized(); err == nil {
		draft = normalized
	}
	return s.compile(&draft)
}
