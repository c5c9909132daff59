package webcall

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPathsStayInsideTheBinding(t *testing.T) {
	endpoint, err := NewEndpoint("http://me:pw@127.0.0.1:1/a%2Fb/?key=1#part")
	require.NoError(t, err)
	for path, want := range map[string]string{
		"":               "",
		"/x":             "x",
		"x/../y/./z/..":  "y/",
		"x/%2E%2e/y":     "y",
		"x//../../y":     "y",
		"x..y/.../a%2Fb": "x..y/.../a%2Fb",
		"//other/x":      "/other/x",
		"@other":         "@other",
		`\\x`:            "%5C%5Cx",
		"x y\r\nA: 100%": "x%20y%0D%0AA:%20100%25",
	} {
		target, err := endpoint.Resolve(path)
		require.NoError(t, err, path)
		assert.Equal(t, "http://127.0.0.1:1/a%2Fb/"+want+"?key=1", target.String(), path)
	}
	for _, path := range []string{
		"..", "/../a%2Fb", "x/../..", "./..", "%2e%2E", ".%2e/x", `..\x`, `x\..\..`, "..%2fx", "%2e%2e%5cx", "..;/x", "..%00", "x%2fy/../..",
	} {
		_, err := endpoint.Resolve(path)
		assert.Equal(t, errClimbs, err, path)
	}
}

func TestOrigins(t *testing.T) {
	endpoint, err := NewEndpoint("https://api.invalid/v1")
	require.NoError(t, err)
	for location, same := range map[string]bool{
		"https://API.invalid:443/other": true,
		"https://sub.api.invalid/v1":    false,
		"https://api.invalid:8443/v1":   false,
		"http://api.invalid:443/v1":     false,
		"https://api.invalid@x.invalid": false,
	} {
		target, err := url.Parse(location)
		require.NoError(t, err)
		assert.Equal(t, same, endpoint.sameOrigin(target), location)
	}
}
