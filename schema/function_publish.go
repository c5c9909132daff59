package schema

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

const (
	// SecretMask stands for a secret on reads. Saving it keeps the stored secret.
	SecretMask = "*****"
	// publishedVersion names the Couchbase release whose form definitions have.
	publishedVersion = "evt-7.6.0-0000-ee"
)

// Flags returns the deployment_status and processing_status of a state. As in
// Couchbase they change with the request, not when the transition ends.
func (s State) Flags() (deployment, processing bool) {
	return s != Undeployed && s != Undeploying, s == Deploying || s == Deployed
}

// Published returns the definition as clients see it: with the lifecycle flags
// and the server's ids, and without secrets.
func (r *FunctionRecord) Published() Function {
	f := r.Function
	f.Version, f.HandlerUUID, f.InstanceID = publishedVersion, crc32.ChecksumIEEE([]byte(r.ID)), r.ID
	if r.Deployment != nil {
		f.InstanceID = r.Deployment.ID
	}
	f.Settings = Settings{}
	maps.Copy(f.Settings, r.Function.Settings)
	f.Settings[DeploymentStatus], f.Settings[ProcessingStatus] = r.State.Flags()
	f.Config.URLs = slices.Clone(f.Config.URLs)
	for i := range f.Config.URLs {
		binding := &f.Config.URLs[i]
		secrets := binding.secrets()
		for kind, secret := range secrets {
			if secret != "" {
				secrets[kind] = SecretMask
			}
		}
		binding.setSecrets(secrets)
	}
	return f
}

// KeepSecrets puts the stored secret of the same alias in place of each SecretMask.
// A mask with no such secret stays, so that it can be told from an empty one.
// A secret is never carried over to another server.
func (c *Config) KeepSecrets(stored Config) error {
	for i := range c.URLs {
		binding := &c.URLs[i]
		old := slices.IndexFunc(stored.URLs, func(b URLBinding) bool { return b.Alias == binding.Alias })
		if old < 0 {
			continue
		}
		secrets := binding.secrets()
		for kind, secret := range secrets {
			if secret != SecretMask {
				continue
			}
			secrets[kind] = stored.URLs[old].secrets()[kind]
			if secrets[kind] != SecretMask && secrets[kind] != "" && binding.origin() != stored.URLs[old].origin() {
				return fmt.Errorf("depcfg.curl[%d].hostname names another server than before, so %s cannot stand for the stored secret: give the secret itself", i, SecretMask)
			}
		}
		binding.setSecrets(secrets)
	}
	return nil
}

// origin needs a normalized binding.
func (b *URLBinding) origin() string {
	parsed, _ := url.Parse(b.URL)
	return parsed.Scheme + "://" + strings.ToLower(parsed.Host)
}

// aroundUserinfo splits a URL at its user and password. Both are secret: many services take a key as the user.
var aroundUserinfo = regexp.MustCompile(`(?s)^([^/]*//)([^/?#]*)@(.*)$`)

func (b *URLBinding) secrets() [3]string {
	secrets := [3]string{b.Password, b.BearerKey}
	if parts := aroundUserinfo.FindStringSubmatch(b.URL); parts != nil {
		secrets[2] = parts[2]
	}
	return secrets
}

func (b *URLBinding) setSecrets(secrets [3]string) {
	b.Password, b.BearerKey = secrets[0], secrets[1]
	if parts := aroundUserinfo.FindStringSubmatch(b.URL); parts != nil {
		b.URL = parts[1] + strings.TrimPrefix(secrets[2]+"@", "@") + parts[3]
	}
}
