package api

import (
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/access"
	"millrace/internal/api/wire"
	"millrace/schema"
)

const (
	teamScope = `"function_scope": {"bucket": "in", "scope": "_default"}`
	inTeam    = "?bucket=in&scope=_default"
	teamRoles = "eventing_manage_functions[in:_default] data_dcp_reader[in] data_reader[meta] data_writer[meta]"
)

// callers have these roles. Requests are about the function in/_default/f, and the keyspace out.
var callers = map[string]string{
	"root":      "admin",
	"operator":  "eventing_admin",
	"watcher":   "read_only",
	"developer": teamRoles,
	"manager":   "eventing_manage_functions[in]",
	"neighbour": "eventing_manage_functions[in:other] eventing_manage_functions[out] data_dcp_reader[*] data_reader[meta] data_writer[meta] query_runner[*]",
	"reader":    "data_reader[out]",
	"writer":    "data_writer[out:_default:_default]",
	"roleless":  "",
}

var groups = map[string]string{
	"admins":     "admin root",
	"operators":  "admins operator",
	"inspectors": "operators developer",
	"managers":   "inspectors manager",
	"viewers":    "managers watcher",
	"users":      "viewers neighbour reader writer roleless",
	"everyone":   "users stranger",
}

func members(names []string) (all []string) {
	for _, name := range names {
		if group, ok := groups[name]; ok {
			all = append(all, members(strings.Fields(group))...)
		} else {
			all = append(all, name)
		}
	}
	return all
}

// addUser gives the user the harness's password, twice over, in a hash that is quick to check.
func (h harness) addUser(name, roles string) {
	h.t.Helper()
	account := wire.AccountChange{Password: new(password + password), Roles: schema.Roles{}}
	for _, text := range strings.Fields(roles) {
		role, err := schema.ParseRole(text)
		require.NoError(h.t, err)
		account.Roles = append(account.Roles, role)
	}
	users := access.NewUsers(h.services.Catalog, "")
	users.Iterations = 1
	require.NoError(h.t, users.Add(h.t.Context(), name, account))
}

// as sends each request in the name of a user of addUser's, or as a stranger with no password.
func (h harness) as(name string) harness {
	next := h.Handler
	h.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name == "stranger" {
			r.Header.Del("Authorization")
		} else if name != wire.User {
			r.SetBasicAuth(name, password+password)
		}
		next.ServeHTTP(w, r)
	})
	return h
}

func accessTable(t *testing.T) map[string][]string {
	files, err := filepath.Glob("testdata/access/*.txt")
	require.NoError(t, err)
	table := map[string][]string{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
				table[fields[0]+" "+fields[1]] = members(fields[2:])
			}
		}
	}
	return table
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	table, served := accessTable(t), []string{}
	for path, route := range new(server).routes() {
		for method := range route {
			served = append(served, method+" "+path)
		}
	}
	require.ElementsMatch(t, served, slices.Collect(maps.Keys(table)), "each route needs a row in testdata/access")

	h := start(t)
	for name, roles := range callers {
		h.addUser(name, roles)
	}
	fill := strings.NewReplacer("{name}", "f", "{$}", "", "...}", "", "{", "", "}", "")
	for request, allowed := range table {
		for _, caller := range members([]string{"everyone"}) {
			// An earlier request may have deleted it.
			if h.send("GET F/f"+inTeam, nil).Code != http.StatusOK {
				h.play([]step{{"POST F/f", defined("f", teamScope), 200, "saved"}})
			}
			var body io.Reader
			if strings.HasPrefix(request, "P") {
				body = strings.NewReader("{")
			}
			response := h.as(caller).send(fill.Replace(request)+inTeam+"&name=f&keyspace=out&key=k", body)
			switch about := caller + ": " + request + ": " + response.Body.String(); {
			case slices.Contains(allowed, caller):
				assert.NotContains(t, []int{http.StatusUnauthorized, http.StatusForbidden}, response.Code, about)
			case caller == "stranger":
				assert.Equal(t, http.StatusUnauthorized, response.Code, about)
			default:
				assert.Equal(t, http.StatusForbidden, response.Code, about)
			}
		}
	}
}
