package analysis

import "slices"

// NamesGlobal reports whether the script mentions a global for which it has no variable of its own.
func (s *Script) NamesGlobal(name string) bool {
	return len(s.uses[name]) > 0 && len(s.writes[name]) == 0
}

// NamesMethod reports whether the script spells out a method of the couchbase object.
func (s *Script) NamesMethod(method string) bool {
	return slices.ContainsFunc(s.uses["couchbase"], func(use *place) bool {
		name, _ := s.propertyName(use.parent.node)
		return use.member() != nil && name == method
	})
}

// NamesProperty is Names, but counts a string only if it stands as the b of a[b].
func (s *Script) NamesProperty(names ...string) bool {
	return slices.ContainsFunc(s.places, func(p *place) bool {
		name, _ := s.propertyName(p.node)
		return slices.Contains(names, name) || slices.Contains(names, nameOf(p.node))
	})
}
