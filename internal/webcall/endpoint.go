package webcall

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

var errClimbs = refusal("'path' must stay inside the binding's URL, but climbs out of it with ..")

// Endpoint is a binding's URL.
type Endpoint struct {
	base url.URL
	user *url.Userinfo
}

// NewEndpoint parses a binding's hostname.
func NewEndpoint(hostname string) (Endpoint, error) {
	base, err := url.Parse(hostname)
	if err != nil || !isWeb(base) {
		return Endpoint{}, refusal("the hostname of a URL binding must start with http:// or https://")
	}
	return Endpoint{
		base: url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path, RawPath: base.RawPath, RawQuery: base.RawQuery},
		user: base.User,
	}, nil
}

func isWeb(u *url.URL) bool { return defaultPorts[u.Scheme] != "" && u.Hostname() != "" }

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func (e Endpoint) sameOrigin(u *url.URL) bool {
	port := defaultPorts[u.Scheme]
	return u.Scheme == e.base.Scheme && strings.EqualFold(u.Hostname(), e.base.Hostname()) &&
		cmp.Or(u.Port(), port) == cmp.Or(e.base.Port(), port)
}

// Resolve appends a path and queries, which are taken as already escaped wherever
// they can be. No path can change the host, since the result is never parsed.
func (e Endpoint) Resolve(path string, queries ...string) (*url.URL, error) {
	target := e.base
	if path != "" {
		below, err := removeDots(escapeIllegal(strings.TrimPrefix(path, "/")))
		if err != nil {
			return nil, err
		}
		target.RawPath = strings.TrimSuffix(target.EscapedPath(), "/") + "/" + below
		target.Path = Unescape(target.RawPath)
	}
	queries = slices.DeleteFunc(append([]string{target.RawQuery}, queries...), func(query string) bool { return query == "" })
	target.RawQuery = escapeIllegal(strings.Join(queries, "&"))
	return &target, nil
}

// removeDots leaves nothing that a server could read as "..".
func removeDots(path string) (string, error) {
	segments := strings.Split(path, "/")
	kept := make([]string, 0, len(segments))
	for i, segment := range segments {
		switch plain := Unescape(segment); {
		case plain == ".":
		case plain == ".." && len(kept) > 0:
			kept = kept[:len(kept)-1]
		case mayClimb(plain):
			return "", errClimbs
		default:
			kept = append(kept, segment)
			continue
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return strings.Join(kept, "/"), nil
}

// mayClimb allows for servers that split at an escaped slash or a backslash, or end a segment at ; or NUL.
func mayClimb(segment string) bool {
	for part := range strings.FieldsFuncSeq(segment, func(r rune) bool { return strings.ContainsRune("/\\;\x00", r) }) {
		if part == ".." {
			return true
		}
	}
	return false
}
