package api

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"millrace/internal/api/wire"
	"millrace/internal/usertext"
	"millrace/schema"
)

// backUpDefinitions is Couchbase's backup: an export that can be filtered.
func (s *server) backUpDefinitions(w http.ResponseWriter, r *http.Request) error {
	leftOut, err := filterOf(r)
	if err != nil {
		return err
	}
	functions, err := each(s, r, exported)
	if err != nil {
		return err
	}
	return reply(w, slices.DeleteFunc(functions, leftOut))
}

// restoreDefinitions filters by the names in the backup, and then renames.
func (s *server) restoreDefinitions(w http.ResponseWriter, r *http.Request) error {
	leftOut, err := filterOf(r)
	if err != nil {
		return err
	}
	moves, err := parseRemap(r.URL.Query().Get("remap"))
	if err != nil {
		return err
	}
	functions, err := readDefinitions(w, r, usertext.CheckKeys)
	if err != nil {
		return err
	}
	functions = slices.DeleteFunc(functions, leftOut)
	for i := range functions {
		for _, at := range placesOf(&functions[i]) {
			at.remap(moves)
		}
	}
	return s.importEach(w, r, functions)
}

// A place is the fields in which a definition names a keyspace, or its function scope.
type place []*string

func placesOf(fn *schema.Function) []place {
	c := &fn.Config
	places := []place{
		{&fn.Scope.Bucket, &fn.Scope.Scope},
		{&c.SourceBucket, &c.SourceScope, &c.SourceCollection},
		{&c.MetadataBucket, &c.MetadataScope, &c.MetadataCollection},
	}
	for i := range c.Buckets {
		b := &c.Buckets[i]
		places = append(places, place{&b.Bucket, &b.Scope, &b.Collection})
	}
	return places
}

// A prefix is a bucket, or a bucket and a scope, or all three names.
type prefix []string

func (p place) within(names prefix) bool {
	return len(names) <= len(p) && slices.EqualFunc(p[:len(names)], names, func(field *string, name string) bool {
		return *field == name || *field == "" && name == schema.DefaultName
	})
}

type move struct{ from, to prefix }

// remap makes the first move that fits.
func (p place) remap(moves []move) {
	if i := slices.IndexFunc(moves, func(m move) bool { return p.within(m.from) }); i >= 0 {
		for part, name := range moves[i].to {
			*p[part] = name
		}
	}
}

// prefixPattern lets a backslash escape the dots in a bucket's name.
var prefixPattern = regexp.MustCompile(`^((?:[\w%-]|\\\.)+)(?:\.([\w%-]+)(?:\.([\w%-]+)|\.\*)?|(?:\.\*){1,2})?$`)

func parsePrefix(parameter, text string) (prefix, error) {
	names := prefixPattern.FindStringSubmatch(text)
	if names == nil {
		return nil, wire.Errorf(wire.InvalidRequest, `%s has %q, but takes BUCKET, BUCKET.SCOPE or BUCKET.SCOPE.COLLECTION, with \. for a dot in a name`, parameter, text)
	}
	names[1] = strings.ReplaceAll(names[1], `\`, "")
	return slices.DeleteFunc(names[1:], func(name string) bool { return name == "" }), nil
}

func commaSeparated(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

// parseRemap puts the narrowest moves first.
func parseRemap(text string) (moves []move, err error) {
	for _, pair := range commaSeparated(text) {
		var m move
		from, to, _ := strings.Cut(pair, ":")
		if m.from, err = parsePrefix("remap", from); err != nil {
			return nil, err
		}
		if m.to, err = parsePrefix("remap", to); err != nil || len(m.to) != len(m.from) {
			return nil, wire.Errorf(wire.InvalidRequest, "remap has %q, but takes OLD:NEW, both buckets, both scopes or both collections", pair)
		}
		moves = append(moves, m)
	}
	slices.SortStableFunc(moves, func(a, b move) int { return len(b.from) - len(a.from) })
	return moves, nil
}

// filterOf reads include and exclude, which pick a function by any of its places.
func filterOf(r *http.Request) (leftOut func(schema.Function) bool, err error) {
	include, exclude := r.URL.Query().Get("include"), r.URL.Query().Get("exclude")
	parameter := "exclude"
	if include != "" && exclude != "" {
		return nil, wire.Errorf(wire.InvalidRequest, "give include or exclude, not both")
	} else if include != "" {
		parameter = "include"
	}
	var prefixes []prefix
	for _, text := range commaSeparated(include + exclude) {
		names, err := parsePrefix(parameter, text)
		if err != nil {
			return nil, err
		}
		prefixes = append(prefixes, names)
	}
	return func(fn schema.Function) bool {
		named := slices.ContainsFunc(placesOf(&fn), func(at place) bool { return slices.ContainsFunc(prefixes, at.within) })
		return named == (include == "")
	}, nil
}
