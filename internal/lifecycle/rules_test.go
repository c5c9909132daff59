package lifecycle

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/schema"
)

func codeOf(err error) int {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return int(refusal.Code)
	} else if err != nil {
		return -1
	}
	return 0
}

func TestPermitFollowsCouchbase76(t *testing.T) {
	states := []schema.State{schema.Undeployed, schema.Deployed, schema.Paused, schema.Deploying, schema.Pausing, schema.Undeploying}
	for op, codes := range map[Operation][]int{
		Deploy:    {0, 20, 64, 21, 21, 21},
		Undeploy:  {12, 0, 0, 0, 0, 0},
		Pause:     {21, 0, 64, 21, 21, 21},
		Resume:    {12, 20, 0, 21, 21, 21},
		Delete:    {0, 22, 22, 22, 22, 22},
		Save:      {0, 20, 0, 21, 21, 21},
		Configure: {0, 0, 0, 21, 21, 21},
		Import:    {0, 20, 20, 21, 21, 21},
	} {
		for i, state := range states {
			assert.Equal(t, codes[i], codeOf(Permit(op, "f", state)), "%s while %s", op, state)
		}
	}
	assert.EqualError(t, Permit(Deploy, "f", schema.Deployed), "Function: f already in deployed state.")
	assert.EqualError(t, Permit(Undeploy, "f", schema.Undeployed), "Function: f already in undeployed state.")
}

func TestADeploymentLastsAcrossPauses(t *testing.T) {
	record := &schema.FunctionRecord{State: schema.Undeployed}
	record.Function.Settings = schema.Settings{schema.StreamBoundary: schema.BoundaryFromNow}
	require.NoError(t, begin(record, Deploy, true))
	id := record.Deployment.ID
	assert.NotEmpty(t, id)
	assert.Equal(t, schema.Deployment{ID: id, Run: 1, FromNow: true, TakesOver: true, StartPaused: true}, *record.Deployment)

	record.State = schema.Paused
	require.NoError(t, begin(record, Resume, false))
	assert.Equal(t, schema.Deploying, record.State)
	assert.Equal(t, schema.Deployment{ID: id, Run: 2, FromNow: true, TakesOver: true}, *record.Deployment)

	require.NoError(t, begin(record, Undeploy, false))
	assert.Equal(t, schema.Undeploying, record.State)
	assert.Equal(t, id, record.Deployment.ID, "the controller needs it to clean up")
}

func TestFlagsAskForTransitions(t *testing.T) {
	for _, row := range []struct {
		state                schema.State
		deployed, processing any
		want                 Operation
	}{
		{schema.Undeployed, nil, nil, ""},
		{schema.Undeployed, false, false, ""},
		{schema.Undeployed, true, true, Deploy},
		{schema.Undeployed, true, nil, Deploy},
		{schema.Undeployed, true, false, Pause},
		{schema.Deployed, true, true, ""},
		{schema.Deployed, nil, false, Pause},
		{schema.Deployed, false, nil, Undeploy},
		{schema.Deploying, false, false, Undeploy},
		{schema.Paused, nil, nil, ""},
		{schema.Paused, true, nil, ""},
		{schema.Paused, nil, true, Resume},
		{schema.Paused, false, false, Undeploy},
	} {
		op, err := askedFor(schema.Settings{schema.DeploymentStatus: row.deployed, schema.ProcessingStatus: row.processing}, row.state)
		require.NoError(t, err)
		assert.Equal(t, row.want, op, "%v", row)
	}
	_, err := askedFor(schema.Settings{schema.DeploymentStatus: false, schema.ProcessingStatus: true}, schema.Deployed)
	assert.Equal(t, 38, codeOf(err))
}

// wired returns a function that listens to source and writes the rest.
func wired(name, source string, written ...string) *schema.Function {
	from, _ := schema.ParseKeyspace(source)
	fn := &schema.Function{Name: name, Config: schema.Config{
		SourceBucket: from.Bucket, SourceScope: from.Scope, SourceCollection: from.Collection, MetadataBucket: "meta",
	}}
	for _, text := range written {
		to, _ := schema.ParseKeyspace(text)
		fn.Config.Buckets = append(fn.Config.Buckets, schema.BucketBinding{Bucket: to.Bucket, Scope: to.Scope, Collection: to.Collection, Access: "rw"})
	}
	return fn
}

func TestRecursionIsRefused(t *testing.T) {
	reader := wired("g", "b", "a")
	reader.Config.Buckets[0].Access = "r"
	for name, row := range map[string]struct {
		starting *schema.Function
		running  []*schema.Function
		want     int
	}{
		"own source":             {wired("f", "a", "a"), nil, 0},
		"one writer of a source": {wired("f", "a", "a"), []*schema.Function{wired("g", "a", "b")}, 0},
		"two writers":            {wired("f", "a", "a"), []*schema.Function{wired("g", "a", "a")}, 50},
		"two by wildcard":        {wired("f", "a.s.c", "a.s.c"), []*schema.Function{wired("g", "a.*.*", "a.*.*")}, 50},
		"sibling collections":    {wired("f", "a.s.c", "a.s.c"), []*schema.Function{wired("g", "a.s.d", "a.s.d")}, 0},
		"chain":                  {wired("f", "a", "b"), []*schema.Function{wired("g", "b", "c")}, 0},
		"cycle":                  {wired("f", "a", "b"), []*schema.Function{wired("g", "b", "a")}, 51},
		"read-only way back":     {wired("f", "a", "b"), []*schema.Function{reader}, 0},
		"through metadata":       {wired("f", "a"), []*schema.Function{wired("g", "meta", "a")}, 51},
		"cycle further on":       {wired("f", "a", "b"), []*schema.Function{wired("g", "b", "c"), wired("h", "c", "b")}, 0},
	} {
		assert.Equal(t, row.want, codeOf(checkRecursion(nil, row.starting, row.running)), name)
	}
	assert.ErrorContains(t, checkRecursion(nil, wired("f", "a.s.c", "b.s.c"), []*schema.Function{wired("h", "c.s.c", "a.s.*"), wired("g", "b.*.*", "c.s.c")}),
		"f writes b.s.c, g writes c.s.c, h writes a.s.*, where f listens")
}
