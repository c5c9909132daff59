package funcfile

import (
	"cmp"
	"fmt"
	"os"

	"millrace/internal/config"
	"millrace/internal/outline"
	"millrace/schema"
)

// secret is where a URL binding's secret is kept. It is read only when the function goes to a server.
type secret struct {
	config.Password
	binding int
	// key is password or bearer_key.
	key, place string
}

func (r *shortReader) urlBinding(alias string, node outline.Node) schema.URLBinding {
	for _, key := range node.Among("password", "bearer_key") {
		node.Get(key).Failf("a secret does not belong in this file: give %[1]s_env or %[1]s_file", key)
	}
	node.Only("url", "auth", "username", "password_env", "password_file", "bearer_key_env", "bearer_key_file", "allow_cookies", "validate_ssl_certificate")
	validate := node.Get("validate_ssl_certificate")
	binding := schema.URLBinding{Alias: alias, URL: node.Get("url").Text(), Auth: node.Get("auth").Text(), Username: node.Get("username").Text(),
		AllowCookies: node.Get("allow_cookies").Bool(), ValidateCertificate: !validate.Given() || validate.Bool()}
	given := node.Among("password_env", "password_file", "bearer_key_env", "bearer_key_file")
	if len(given) == 0 {
		if binding.Auth == "bearer" {
			node.Failf("bearer needs bearer_key_env or bearer_key_file")
		} else if binding.Username != "" {
			binding.Auth = cmp.Or(binding.Auth, "basic")
		}
		return binding
	}
	key, auth := "password", "basic"
	if len(node.Among("bearer_key_env", "bearer_key_file")) > 0 {
		key, auth = "bearer_key", "bearer"
	}
	if binding.Auth = cmp.Or(binding.Auth, auth); len(given) > 1 {
		node.Get(given[1]).Failf("give only one of %s and %s", given[0], given[1])
	} else if binding.Auth == "no-auth" || (binding.Auth == "bearer") != (auth == "bearer") {
		node.Get("auth").Failf("%s does not use %s", binding.Auth, given[0])
	}
	where := config.Password{Env: node.Get(key + "_env").Text()}
	if file := node.Get(key + "_file"); file.Given() {
		where.File = Beside(r.Path, file.Text())
	} else if where.Env == "" {
		node.Get(given[0]).Failf("this must be the name of a variable")
	}
	r.secrets = append(r.secrets, secret{where, len(r.Config.URLs), key, node.Get(given[0]).Place()})
	return binding
}

func (d *Definition) readSecrets() error {
	for _, s := range d.secrets {
		value, err := s.Read(s.key, os.Getenv)
		if err != nil {
			return fmt.Errorf("%s: %w", s.place, err)
		}
		if binding := &d.Config.URLs[s.binding]; s.key == "password" {
			binding.Password = value
		} else {
			binding.BearerKey = value
		}
	}
	return nil
}
