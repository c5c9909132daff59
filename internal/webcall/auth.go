package webcall

import (
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/icholy/digest"
	"golang.org/x/net/http/httpguts"

	"millrace/schema"
)

// takeCredentials prefers the binding's own fields to a user and password in its URL.
func (c *Client) takeCredentials(binding schema.URLBinding) {
	user, secret, inURL := binding.Username, binding.Password, c.endpoint.user
	hasOwn := (binding.Auth == "basic" || binding.Auth == "digest") && user+secret != ""
	if !hasOwn {
		user = inURL.Username()
		secret, _ = inURL.Password()
	}
	switch {
	case binding.Auth == "bearer":
		user, secret = "", strings.TrimSpace(binding.BearerKey)
		c.authorization = "Bearer " + secret
	case binding.Auth == "digest":
		c.digest = &digest.Transport{Username: user, Password: secret, Transport: c.transport}
	case binding.Auth == "basic" || inURL != nil:
		c.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+secret))
	}
	switch {
	case user == schema.SecretMask || secret == schema.SecretMask:
		c.unusable = refusal("The URL binding %s has %s in place of its secret, as exports do: save it with the real one", binding.Alias, schema.SecretMask)
	case !httpguts.ValidHeaderFieldValue(c.authorization):
		c.unusable = refusal("The bearer_key of the URL binding %s has a control character", binding.Alias)
	}
}

func (c *Client) sendAuthorized(request *http.Request) (*http.Response, error) {
	if c.digest == nil {
		if c.authorization != "" {
			request.Header.Set("Authorization", c.authorization)
		}
		return c.transport.RoundTrip(request)
	}
	answer, err := c.digest.RoundTrip(request)
	if err == nil && answer.StatusCode == http.StatusUnauthorized {
		if _, missing := digest.FindChallenge(answer.Header); missing != nil {
			// The library may have closed this body.
			release(answer.Body)
			answer.Body = http.NoBody
		}
	}
	return answer, err
}
