package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCertificatesAreCheckedUnlessTurnedOff(t *testing.T) {
	bindings := functionWith(t, `{"depcfg": {"curl": [{}, {"validate_ssl_certificate": null}, {"validate_ssl_certificate": false}]}}`).Config.URLs
	assert.Equal(t, []URLBinding{{ValidateCertificate: true}, {ValidateCertificate: true}, {}}, bindings)
}

func TestUserinfoIsMaskedAndKept(t *testing.T) {
	for stored, want := range map[string]string{
		"https://me:p@ss@example.com/a@b": "https://*****@example.com/a@b",
		"https://key@example.com":         "https://*****@example.com",
		"https://example.com/@me?to=a@b":  "https://example.com/@me?to=a@b",
	} {
		record := FunctionRecord{Function: Function{Config: Config{URLs: []URLBinding{{Alias: "a", URL: stored}}}}}
		shown := record.Published().Config
		assert.Equal(t, want, shown.URLs[0].URL)
		assert.NoError(t, shown.KeepSecrets(record.Function.Config))
		assert.Equal(t, stored, shown.URLs[0].URL)
	}
}

func TestAStoredSecretStaysWithItsServer(t *testing.T) {
	stored := Config{URLs: []URLBinding{{Alias: "a", URL: "https://example.com/v1", BearerKey: "key"}}}
	for url, kept := range map[string]bool{"https://EXAMPLE.com/v2": true, "https://example.org/v1": false, "http://example.com/v1": false} {
		next := Config{URLs: []URLBinding{{Alias: "a", URL: url, BearerKey: SecretMask}}}
		assert.Equal(t, kept, next.KeepSecrets(stored) == nil, url)
	}
}
