package mgmt

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
)

// whoAmI heeds cb-on-behalf-of only for a user that the sandbox was told of.
func (a *API) whoAmI(w http.ResponseWriter, r *http.Request) {
	id, _, _ := r.BasicAuth()
	other, _ := base64.StdEncoding.DecodeString(r.Header.Get("cb-on-behalf-of"))
	if name, local := strings.CutSuffix(string(other), ":local"); local && slices.Contains(a.OnBehalfOf, name) {
		id = name
	}
	writeJSON(w, http.StatusOK, object{"id": id, "domain": "local"})
}
