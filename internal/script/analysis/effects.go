package analysis

import "slices"

var (
	globalsThatCallOut = []string{"curl", "N1QL", "N1qlQuery"}
	methodsThatCallOut = []string{"curl", "n1qlQuery", "analyticsQuery", "searchQuery"}
)

func (s *Script) hidesUses() bool { return s.hazards&(reachesGlobals|callsComputed) != 0 }

// BindingAccess returns what the script may do with the documents behind an alias.
func (s *Script) BindingAccess(alias string) (access Access) {
	if s.hidesUses() {
		return everything
	}
	for _, use := range s.uses[alias] {
		document := use.member()
		if document == nil || document.isCalled() {
			return everything
		}
		access = access.with(document.access())
	}
	return access
}

// CallsOut reports whether the script may call curl or run a query.
func (s *Script) CallsOut() bool {
	named := func(name string) bool { return len(s.uses[name]) > 0 }
	return s.hidesUses() || slices.ContainsFunc(globalsThatCallOut, named) ||
		slices.ContainsFunc(s.uses["couchbase"], func(use *place) bool {
			if use.member() == nil {
				return true
			}
			method, known := s.propertyName(use.parent.node)
			return !known || slices.Contains(methodsThatCallOut, method)
		})
}
