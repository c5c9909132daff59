// Package docs holds the part of the manual that millrace serves.
package docs

import _ "embed"

// OpenAPI describes every route of the REST API.
//
//go:embed openapi.yaml
var OpenAPI []byte
