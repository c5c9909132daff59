// Package deploy checks docker-compose.yml without a container engine. It is a module
// of its own, so that millrace does not depend on Compose's loader.
package deploy

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each secret differs from the others, and starts as NATS's numbers do.
var secrets = map[string]string{"MILLRACE_PASSWORD": "1e1aaaa", "COUCHBASE_PASSWORD": "2e2bbbb", "POSTGRES_PASSWORD": "3e3cccc", "NATS_TOKEN": "4e4dddd"}

func load(t *testing.T, variables map[string]string) (*types.Project, error) {
	var env []string
	for name, value := range variables {
		env = append(env, name+"="+value)
	}
	options, err := cli.NewProjectOptions([]string{"../../docker-compose.yml"}, cli.WithEnv(env))
	require.NoError(t, err)
	return options.LoadProject(t.Context())
}

func TestNoSecretHasADefault(t *testing.T) {
	for name := range secrets {
		others := maps.Clone(secrets)
		delete(others, name)
		_, err := load(t, others)
		assert.ErrorContains(t, err, name)
	}
}

func TestServicesArePinnedCheckedAndPrivate(t *testing.T) {
	project, err := load(t, secrets)
	require.NoError(t, err)
	for name, service := range project.Services {
		if service.Build == nil {
			assert.Regexp(t, `^[a-z]+:[a-z-]*\d+\.\d+`, service.Image, name)
		} else {
			assert.FileExists(t, service.Build.Context+"/"+service.Build.Dockerfile, name)
		}
		for _, port := range service.Ports {
			assert.Equal(t, "127.0.0.1", port.HostIP, name)
		}
		for _, volume := range service.Volumes {
			if volume.Type == types.VolumeTypeBind {
				assert.DirExists(t, volume.Source, name)
			}
		}
		if service.Restart != "" {
			assert.NotNil(t, service.HealthCheck, name)
		}
		for _, secret := range secrets {
			assert.NotContains(t, strings.Join(slices.Concat(service.Entrypoint, service.Command), " "), secret, name)
		}
	}
	for _, name := range []string{"couchbase", "nats", "postgres"} {
		assert.True(t, slices.ContainsFunc(project.Services[name].Volumes, func(v types.ServiceVolumeConfig) bool { return v.Type == types.VolumeTypeVolume }), name)
	}
	// Either would refuse --scale.
	assert.Empty(t, project.Services["consumer"].Ports)
	assert.Empty(t, project.Services["consumer"].ContainerName)
}
