package sdk

import (
	"context"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/couchbase/gocb/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manager is what gocb's managers of a cluster and of a scope have in common.
type manager interface {
	UpsertFunction(gocb.EventingFunction, *gocb.UpsertEventingFunctionOptions) error
	GetFunction(string, *gocb.GetEventingFunctionOptions) (*gocb.EventingFunction, error)
	GetAllFunctions(*gocb.GetAllEventingFunctionsOptions) ([]gocb.EventingFunction, error)
	FunctionsStatus(*gocb.EventingFunctionsStatusOptions) (*gocb.EventingStatus, error)
	DeployFunction(string, *gocb.DeployEventingFunctionOptions) error
	PauseFunction(string, *gocb.PauseEventingFunctionOptions) error
	ResumeFunction(string, *gocb.ResumeEventingFunctionOptions) error
	UndeployFunction(string, *gocb.UndeployEventingFunctionOptions) error
	DropFunction(string, *gocb.DropEventingFunctionOptions) error
}

// manageFunctions takes a function through its whole life with each SDK, globally and in a scope.
func manageFunctions(t *testing.T, url string) {
	t.Run("gocb", func(t *testing.T) {
		cluster, err := gocb.Connect(url, gocb.ClusterOptions{Username: user, Password: password, SecurityConfig: securityOf(t, url)})
		require.NoError(t, err)
		defer func() { assert.NoError(t, cluster.Close(nil)) }()
		live(t, cluster.EventingFunctions())
		live(t, cluster.Bucket("geoip").DefaultScope().EventingFunctions())
	})
	t.Run("node", func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
		defer cancel()
		output, err := exec.CommandContext(ctx, "node", "eventing.mjs", url, user, password).CombinedOutput()
		require.NoError(t, err, "%s", output)
	})
}

func live(t *testing.T, functions manager) {
	const name = "from-go"
	reach := func(state gocb.EventingFunctionStatus) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			status, err := functions.FunctionsStatus(nil)
			require.NoError(t, err)
			assert.True(t, slices.ContainsFunc(status.Functions, func(f gocb.EventingFunctionState) bool { return f.Name == name && f.Status == state }))
		}, time.Minute, 10*time.Millisecond, "never %s", state)
	}
	fn := gocb.EventingFunction{
		Name: name, Code: "function (",
		SourceKeyspace:   gocb.EventingFunctionKeyspace{Bucket: "geoip"},
		MetadataKeyspace: gocb.EventingFunctionKeyspace{Bucket: "geoip", Scope: "eventing", Collection: "metadata"},
		Settings:         gocb.EventingFunctionSettings{ExecutionTimeout: 7 * time.Second},
	}
	require.ErrorIs(t, functions.UpsertFunction(fn, nil), gocb.ErrEventingFunctionCompilationFailure)
	fn.Code = "function OnUpdate(doc, meta) {}"
	require.NoError(t, functions.UpsertFunction(fn, nil))
	stored, err := functions.GetFunction(name, nil)
	require.NoError(t, err)
	assert.Equal(t, fn.Code, stored.Code)
	assert.Equal(t, fn.Settings.ExecutionTimeout, stored.Settings.ExecutionTimeout)
	all, err := functions.GetAllFunctions(nil)
	require.NoError(t, err)
	assert.Contains(t, all, *stored)

	require.NoError(t, functions.UpsertFunction(*stored, nil))
	require.ErrorIs(t, functions.UndeployFunction(name, nil), gocb.ErrEventingFunctionNotDeployed)
	require.NoError(t, functions.DeployFunction(name, nil))
	reach(gocb.EventingFunctionStateDeployed)
	require.ErrorIs(t, functions.DropFunction(name, nil), gocb.ErrEventingFunctionDeployed)
	require.NoError(t, functions.PauseFunction(name, nil))
	reach(gocb.EventingFunctionStatePaused)
	require.NoError(t, functions.ResumeFunction(name, nil))
	reach(gocb.EventingFunctionStateDeployed)
	require.NoError(t, functions.UndeployFunction(name, nil))
	reach(gocb.EventingFunctionStateUndeployed)
	require.NoError(t, functions.DropFunction(name, nil))
	_, err = functions.GetFunction(name, nil)
	require.ErrorIs(t, err, gocb.ErrEventingFunctionNotFound)
}
