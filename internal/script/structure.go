package script

import (
	"slices"
	"strings"

	"github.com/dop251/goja/ast"
)

const (
	onUpdate = "OnUpdate"
	onDelete = "OnDelete"
	onDeploy = "OnDeploy"

	maxQuotedCharacters = 60
)

// entryPoints enforces Couchbase's rules for the top level of the user's code,
// and returns the entry points that it declares.
func (s *source) entryPoints() (map[string]*ast.FunctionLiteral, error) {
	entries := map[string]*ast.FunctionLiteral{}
	for _, statement := range s.parts[codePart].statements {
		offset := offsetOf(statement.Idx0())
		declaration, ok := statement.(*ast.FunctionDeclaration)
		if !ok || declaration.Function.Async {
			return nil, s.errorAt(offset, "Only functions allowed in global space, but found: "+s.quote(offset))
		}
		name := declaration.Function.Name.Name.String()
		if entries[name] != nil {
			return nil, s.errorAt(offset, name+" is declared twice")
		}
		if slices.Contains([]string{onUpdate, onDelete, onDeploy}, name) {
			entries[name] = declaration.Function
		}
	}
	if entries[onUpdate] == nil && entries[onDelete] == nil {
		return nil, s.errorAt(0, "the code must declare function OnUpdate or function OnDelete")
	}
	return entries, nil
}

// quote returns the beginning of the statement at offset.
func (s *source) quote(offset int) string {
	text := s.code[s.origin(offset):]
	if end := strings.IndexAny(text, "{};\r\n"); end > 0 {
		text = text[:end]
	}
	characters := []rune(strings.TrimSpace(text))
	return string(characters[:min(len(characters), maxQuotedCharacters)])
}
