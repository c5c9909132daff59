package schema

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// functionWith is a minimal definition with some JSON decoded over it.
func functionWith(t *testing.T, overlay string) Function {
	t.Helper()
	fn := Function{Name: "f", Code: "function OnUpdate() {}", Config: Config{SourceBucket: "in", MetadataBucket: "meta"}}
	require.NoError(t, json.Unmarshal([]byte(overlay), &fn))
	return fn
}

func TestNormalizedFunctionNamesTheFaultyField(t *testing.T) {
	for overlay, want := range map[string]string{
		`{"appname": ""}`:    "appname",
		`{"appname": "_f"}`:  "appname",
		`{"appname": "a/b"}`: "appname",
		`{"appname": "` + strings.Repeat("f", 101) + `"}`:                                                              "appname",
		`{"appcode": " \n"}`:                                                                                           "appcode is empty",
		`{"function_scope": {"bucket": "b"}}`:                                                                          "both a bucket and a scope",
		`{"function_scope": {"bucket": "b/c", "scope": "s"}}`:                                                          `function_scope: bucket "b/c"`,
		`{"depcfg": {"source_bucket": ""}}`:                                                                            "depcfg.source_bucket is missing",
		`{"depcfg": {"source_bucket": "*"}}`:                                                                           `bucket "*"`,
		`{"depcfg": {"metadata_bucket": ""}}`:                                                                          "depcfg.metadata_bucket is missing",
		`{"depcfg": {"source_scope": "a.b"}}`:                                                                          "scope and collection",
		`{"depcfg": {"source_scope": "_system"}}`:                                                                      "belongs to Couchbase",
		`{"depcfg": {"metadata_collection": "*"}}`:                                                                     "cannot have a wildcard",
		`{"depcfg": {"metadata_bucket": "in", "metadata_scope": "_default"}}`:                                          "must differ",
		`{"depcfg": {"buckets": [{"alias": "a"}]}}`:                                                                    "buckets[0].bucket_name is missing",
		`{"depcfg": {"buckets": [{"alias": "a", "bucket_name": "b", "access": "w"}]}}`:                                 "buckets[0].access",
		`{"depcfg": {"buckets": [{"alias": "a-b", "bucket_name": "b"}]}}`:                                              "must be a JavaScript name",
		`{"depcfg": {"buckets": [{"alias": "select", "bucket_name": "b"}]}}`:                                           "reserved word",
		`{"depcfg": {"buckets": [{"alias": "a", "bucket_name": "b"}], "constants": [{"value": "a", "literal": "1"}]}}`: "already used by depcfg.buckets[0].alias",
		`{"depcfg": {"constants": [{"value": "a"}]}}`:                                                                  "constants[0].literal is empty",
		`{"depcfg": {"curl": [{"value": "a", "hostname": "example.com"}]}}`:                                            "curl[0].hostname",
		`{"depcfg": {"curl": [{"value": "a", "hostname": "http://example.com", "auth_type": "ntlm"}]}}`:                "curl[0].auth_type",
		`{"settings": {"worker_count": 0}}`:                                                                            "settings.worker_count is 0, but must be a whole number from 1",
		`{"settings": {"worker_count": 1.5}}`:                                                                          "settings.worker_count",
		`{"settings": {"worker_count": "2"}}`:                                                                          "settings.worker_count",
		`{"settings": {"execution_timeout": 1e18}}`:                                                                    "settings.execution_timeout",
		`{"settings": {"timer_context_size": 19}}`:                                                                     "settings.timer_context_size",
		`{"settings": {"dcp_stream_boundary": "later"}}`:                                                               `one of ["everything" "from_now"]`,
		`{"settings": {"language_compatibility": 7.2}}`:                                                                "settings.language_compatibility",
		`{"settings": {"handler_headers": ["a", 1]}}`:                                                                  "a list of strings",
		`{"settings": {"deployment_status": "true"}}`:                                                                  "true or false",
	} {
		_, err := functionWith(t, overlay).Normalized()
		assert.ErrorContains(t, err, want, overlay)
	}
}

func TestNormalizedFunctionTakesEveryReleasesExport(t *testing.T) {
	given := functionWith(t, `{
		"version": "evt-6.0.1-2037-ee", "handleruuid": 7, "function_instance_id": "x", "using_timer": true,
		"depcfg": {"curl": null, "buckets": [{"alias": "own", "bucket_name": "in"}, {"alias": "other", "bucket_name": "out"}]},
		"settings": {"dcp_stream_boundary": "from_prior", "n1ql_consistency": "", "log_level": "debug",
			"execution_timeout": null, "deadline_timeout": 62, "max_unacked_bytes": 0}}`)
	fn, err := given.Normalized()
	require.NoError(t, err)

	assert.Equal(t, FunctionScope{"*", "*"}, fn.Scope)
	assert.Equal(t, []BucketBinding{{"own", "in", "_default", "_default", "r"}, {"other", "out", "_default", "_default", "rw"}}, fn.Config.Buckets)
	assert.Subset(t, fn.Settings, Settings{
		"dcp_stream_boundary": "everything", "n1ql_consistency": "none", "log_level": "DEBUG", "execution_timeout": 60.0,
		"language_compatibility": "6.0.0", "deadline_timeout": 62.0, "max_unacked_bytes": 0.0,
	})
	assert.Zero(t, fn.HandlerUUID)
	assert.Empty(t, given.Config.Buckets[0].Access, "the given definition is left alone")

	again, err := fn.Normalized()
	require.NoError(t, err)
	assert.Equal(t, fn, again)
}

func TestEverySettingAcceptsItsDefault(t *testing.T) {
	defaults, err := Settings{}.Normalized()
	require.NoError(t, err)
	again, err := defaults.Normalized()
	require.NoError(t, err)
	assert.Equal(t, defaults, again)
	assert.Equal(t, []string{"'use strict';"}, Settings(nil).Lines("handler_headers"))
}

func TestOnlyLiveSettingsChangeWithoutAPause(t *testing.T) {
	before := Settings{"description": "a", "worker_count": 1.0, "lcb_timeout": 5.0, "gone": 1.0}
	after := Settings{"description": "b", "worker_count": 2.0, "lcb_timeout": 5.0, "durability": "none"}
	assert.Equal(t, []string{"gone", "worker_count"}, before.NeedingPause(after))
}

func TestSecretsAreMaskedAndKept(t *testing.T) {
	record := FunctionRecord{ID: "id", State: Undeployed, Function: functionWith(t, `{"depcfg": {"curl": [
		{"value": "a", "password": "one", "validate_ssl_certificate": false}, {"value": "b", "bearer_key": "two", "validate_ssl_certificate": false}]}}`)}
	shown := record.Published().Config
	assert.Equal(t, []URLBinding{{Alias: "a", Password: SecretMask}, {Alias: "b", BearerKey: SecretMask}}, shown.URLs)

	shown.URLs[0].Password = "changed"
	require.NoError(t, shown.KeepSecrets(record.Function.Config))
	assert.Equal(t, []URLBinding{{Alias: "a", Password: "changed"}, {Alias: "b", BearerKey: "two"}}, shown.URLs)
}

func TestPrintedNamesParse(t *testing.T) {
	for _, printed := range []string{"f", "my.bucket/s/f"} {
		scope, name, err := ParsePrintedName(printed)
		require.NoError(t, err)
		assert.Equal(t, printed, scope.Qualify(name))
	}
	for _, printed := range []string{"", ".", "..", "a/b", "b/s/", "f?x"} {
		_, _, err := ParsePrintedName(printed)
		assert.Error(t, err, printed)
	}
}
