package api

import (
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOpenAPIDescribesEveryRoute(t *testing.T) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(start(t).get("/openapi.yaml")))
	require.NoError(t, err)
	require.NoError(t, document.Validate(t.Context()))

	// Each maps a request to whether it is open.
	described, served := map[string]bool{}, map[string]bool{}
	for path, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			described[method+" "+path] = operation.Security != nil && len(*operation.Security) == 0
		}
	}
	for path, route := range new(server).routes() {
		for method, e := range route {
			served[method+" "+path] = e.need == nil
		}
	}
	assert.Equal(t, served, described)
}
