package schema

import "fmt"

// MissingSecrets says which secrets of a stored definition still need a value.
// Exports have SecretMask in their place, or from Couchbase 7 nothing.
func (c *Config) MissingSecrets() (missing []string) {
	for i, binding := range c.URLs {
		secrets, field := binding.secrets(), ""
		password, key, inURL := secrets[0], secrets[1], secrets[2]
		signsIn := binding.Auth == "basic" || binding.Auth == "digest"
		switch {
		case binding.Auth == "bearer":
			if key == "" || key == SecretMask {
				field = "bearer_key"
			}
		case signsIn && password == SecretMask:
			field = "password"
		case signsIn && binding.Username != "":
		case inURL == SecretMask:
			field = "the user and password in hostname"
		case signsIn && password == "" && inURL == "":
			field = "username and password"
		}
		if field != "" {
			missing = append(missing, fmt.Sprintf("URL binding %s (depcfg.curl[%d]) needs a value for %s", binding.Alias, i, field))
		}
	}
	return missing
}
