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

// SecretsSince compares c with what it was before KeepSecrets. It reports whether
// a stored secret has taken a mask's place, and whether a secret was given.
func (c *Config) SecretsSince(given Config) (kept, fresh bool) {
	for i, binding := range c.URLs {
		for kind, secret := range binding.secrets() {
			if secret != "" && secret != SecretMask {
				masked := given.URLs[i].secrets()[kind] == SecretMask
				kept, fresh = kept || masked, fresh || !masked
			}
		}
	}
	return kept, fresh
}
