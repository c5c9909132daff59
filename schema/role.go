package schema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The kinds of role. All but the last two are Couchbase's.
const (
	RoleAdmin         = "admin"
	RoleEventingAdmin = "eventing_admin"
	RoleManager       = "eventing_manage_functions"
	RoleListener      = "data_dcp_reader"
	RoleReader        = "data_reader"
	RoleWriter        = "data_writer"
	RoleQuerier       = "query_runner"
	RoleReadOnly      = "read_only"
)

// roleDepths is how many of bucket, scope and collection each kind can name.
var roleDepths = map[string]int{
	RoleAdmin: 0, RoleEventingAdmin: 0, RoleReadOnly: 0, RoleQuerier: 1, RoleManager: 2, RoleListener: 3, RoleReader: 3, RoleWriter: 3,
}

var rolePattern = regexp.MustCompile(`^(\w+)(?:\[([^\[\]]+)\])?$`)

// Role is a right, written as in Couchbase: data_reader[bucket:scope:collection].
type Role struct {
	Kind string
	// On has Wildcard for each name that is left out.
	On Keyspace
}

// NewRole returns the role of a kind on a bucket, scope and collection, as far as they are given.
func NewRole(kind string, names ...string) Role {
	on := [3]string{Wildcard, Wildcard, Wildcard}
	copy(on[:], names)
	return Role{kind, Keyspace{on[0], on[1], on[2]}}
}

// ParseRole undoes String.
func ParseRole(text string) (Role, error) {
	parts := rolePattern.FindStringSubmatch(text)
	if parts == nil {
		return Role{}, fmt.Errorf("%.200q is not a role: write NAME or NAME[BUCKET:SCOPE:COLLECTION]", text)
	}
	kind, names := parts[1], strings.Split(parts[2], ":")
	depth, known := roleDepths[kind]
	switch {
	case !known:
		return Role{}, fmt.Errorf("there is no role %.200q: the roles are %s", kind, strings.Join(slices.Sorted(maps.Keys(roleDepths)), ", "))
	case depth == 0 && parts[2] == "":
		return NewRole(kind), nil
	case parts[2] == "" || len(names) > depth:
		return Role{}, fmt.Errorf("%.200q is not a role: write %s", text, NewRole(kind, []string{"BUCKET", "SCOPE", "COLLECTION"}[:depth]...))
	}
	role := NewRole(kind, names...)
	checked := role.On
	if checked.Bucket == Wildcard && checked.Scope == Wildcard {
		checked.Bucket = "any"
	}
	if err := checked.CheckNames(); err != nil {
		return Role{}, fmt.Errorf("role %.200q: %w", text, err)
	}
	return role, nil
}

func (r Role) String() string {
	names := []string{r.On.Bucket, r.On.Scope, r.On.Collection}[:roleDepths[r.Kind]]
	for len(names) > 1 && names[len(names)-1] == Wildcard {
		names = names[:len(names)-1]
	}
	if len(names) == 0 {
		return r.Kind
	}
	return r.Kind + "[" + strings.Join(names, ":") + "]"
}

// MarshalText implements encoding.TextMarshaler.
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Role) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRole(string(text))
	return err
}

// Covers reports whether r allows all that other does.
func (r Role) Covers(other Role) bool {
	switch r.Kind {
	case RoleAdmin:
		return true
	case RoleEventingAdmin:
		return other.Kind != RoleAdmin
	}
	return r.Kind == other.Kind && r.On.Contains(other.On)
}

// Contains reports whether every collection of other belongs to k. Only a wildcard contains a wildcard.
func (k Keyspace) Contains(other Keyspace) bool {
	has := func(a, b string) bool { return a == b || a == Wildcard }
	return has(k.Bucket, other.Bucket) && has(k.Scope, other.Scope) && has(k.Collection, other.Collection)
}

// Roles is what a user has, or what something needs.
type Roles []Role

// Cover reports whether one of the roles covers wanted.
func (all Roles) Cover(wanted Role) bool {
	return slices.ContainsFunc(all, func(r Role) bool { return r.Covers(wanted) })
}

// Lacking returns those of wanted that are not covered, each once.
func (all Roles) Lacking(wanted ...Role) (lacking Roles) {
	for _, role := range wanted {
		if !all.Cover(role) && !lacking.Cover(role) {
			lacking = append(lacking, role)
		}
	}
	return lacking
}

// With returns roles that also cover more.
func (all Roles) With(more ...Role) Roles { return slices.Concat(all, all.Lacking(more...)) }

func (all Roles) String() string {
	texts := make([]string, len(all))
	for i, role := range all {
		texts[i] = role.String()
	}
	return strings.Join(texts, ", ")
}

// Needs returns the data roles that cover all that a definition reaches without a query.
func (f *Function) Needs() Roles {
	source, metadata := f.Config.Source(), f.Config.Metadata()
	needs := Roles{{RoleListener, source}, {RoleReader, metadata}, {RoleWriter, metadata}}
	if f.Settings.Bool("cursor_aware") {
		needs = append(needs, Role{RoleWriter, source})
	}
	for _, binding := range f.Config.Buckets {
		if needs = append(needs, Role{RoleReader, binding.Keyspace()}); binding.Writable() {
			needs = append(needs, Role{RoleWriter, binding.Keyspace()})
		}
	}
	return needs
}
