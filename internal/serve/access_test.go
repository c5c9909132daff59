package serve_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
	"millrace/internal/sandbox"
	"millrace/internal/sandbox/querytest"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

const userPassword = "pw-of-a-user"

func as(sh clitest.Shell, user string) clitest.Shell {
	return with(with(sh, "MILLRACE_USER", user), "MILLRACE_PASSWORD", userPassword)
}

// teamFunction writes a definition in the function scope in._default.
func teamFunction(t *testing.T, name, code, bindings string) string {
	file := filepath.Join(t.TempDir(), "function.json")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, `{"appname": %q, "function_scope": {"bucket": "in", "scope": "_default"}, "appcode": %q,
		"settings": {}, "depcfg": {"source_bucket": "in", "metadata_bucket": "meta", "curl": [%s]}}`, name, code, bindings), 0o600))
	return file
}

func signInToKV(address, bucket, user, password string, mechanism gocbcore.AuthMechanism) error {
	agent, err := gocbcore.CreateAgent(&gocbcore.AgentConfig{
		BucketName: bucket,
		SeedConfig: gocbcore.SeedConfig{MemdAddrs: []string{address}},
		SecurityConfig: gocbcore.SecurityConfig{
			Auth: gocbcore.PasswordAuthProvider{Username: user, Password: password}, AuthMechanisms: []gocbcore.AuthMechanism{mechanism},
		},
	})
	if err != nil {
		return err
	}
	defer agent.Close() //nolint:errcheck // Only the sign-in matters.
	ready := make(chan error, 1)
	_, err = agent.WaitUntilReady(time.Now().Add(patience), gocbcore.WaitUntilReadyOptions{ServiceTypes: []gocbcore.ServiceType{gocbcore.MemdService}},
		func(_ *gocbcore.WaitUntilReadyResult, err error) { ready <- err })
	if err != nil {
		return err
	}
	return <-ready
}

func TestUsersQueryOnlyWhatTheyAreGranted(t *testing.T) {
	db := pgtest.NewAlone(t)
	require.NoError(t, db.Server.Admin(db.Name, "CREATE ROLE clerk LOGIN PASSWORD 'pw-of-clerk'"))
	db.Exec("CREATE TABLE salaries AS SELECT 4711 AS n; CREATE TABLE prices AS SELECT 99 AS n; GRANT SELECT ON prices TO clerk")
	cluster, err := sandbox.Open(sandbox.Options{Dir: t.TempDir(), User: "admin", Password: secret, Partitions: 4, OnBehalfOf: []string{"ann"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()) })
	for _, bucket := range []string{"in", "meta"} {
		require.NoError(t, cluster.CreateKeyspace(schema.NewKeyspace(bucket, "", "")))
	}
	service, err := querytest.Start(querytest.Options{User: "admin", Password: secret, Answer: func(*querytest.Request) querytest.Reply { return querytest.Rows(`{"n":1}`) }})
	require.NoError(t, err)
	t.Cleanup(service.Close)
	cluster.AdvertiseQueries(service.Port())

	sh := clitest.Shell{T: t, Env: map[string]string{
		"MILLRACE_DATA_DIR":       t.TempDir(),
		"MILLRACE_CLUSTERS_0_URL": "couchbase://" + cluster.KVAddr(), "MILLRACE_CLUSTERS_0_USER": "admin", "MILLRACE_CLUSTERS_0_PASSWORD": secret,
		"MILLRACE_POSTGRES_0_NAME": "full", "MILLRACE_POSTGRES_0_URL": db.URL,
		"MILLRACE_POSTGRES_1_NAME": "clerk", "MILLRACE_POSTGRES_1_URL": regexp.MustCompile(`//[^@]*@`).ReplaceAllString(db.URL, "//clerk:pw-of-clerk@"),
		"MILLRACE_API_LISTEN": "127.0.0.1:0", "MILLRACE_API_KV_LISTEN": "127.0.0.1:0", "MILLRACE_HEALTH_LISTEN": "127.0.0.1:0", "MILLRACE_PASSWORD": secret,
	}}
	s := start(sh, "all")
	s.Expect("msg=ready")
	team := []string{"eventing_manage_functions[in]", "data_dcp_reader[in]", "data_reader[meta]", "data_writer[meta]"}
	for user, grants := range map[string][]string{"ann": {"query_runner[in]", "query_runner[clerk]"}, "bob": {"query_runner[in]"}} {
		s.Pipe(userPassword+"\r\n", append(append([]string{"user", "add", user}, team...), grants...)...)
	}
	s.Pipe("{}", "doc", "put", "in", "k")

	const code = `function ask(label, run) {
		try { for (var row of run()) log(label, row.n); } catch (e) { log(label, e.message); }
	}
	function OnUpdate() {
		ask("cluster", () => N1QL("SELECT " + "1"));
		ask("granted", () => N1QL("SELECT n FROM prices", {}, {connection: "clerk"}));
		ask("table", () => N1QL("SELECT n FROM salaries", {}, {connection: "clerk"}));
		ask("connection", () => N1QL("SELECT n FROM salaries", {}, {connection: "fu" + "ll"}));
	}`
	logs := map[string]string{}
	for _, user := range []string{"ann", "bob"} {
		own, name := as(s.Shell, user), "in/_default/"+user
		own.Run("function", "import", teamFunction(t, user, code, ""))
		own.Run("function", "deploy", name)
		own.Run("function", "wait", name)
		logs[user] = own.Run("function", "logs", name)
		assert.NotContains(t, logs[user], `" 4711`)
	}
	assert.Regexp(t, `"cluster" 1.*\n.*"granted" 99.*\n.*"table" .*permission denied.*\n.*"connection" .*query_runner\[full\]`, logs["ann"])
	assert.Regexp(t, `"cluster" .*on behalf of its user bob.*\n.*"granted" .*query_runner\[clerk\]`, logs["bob"])
	require.Len(t, service.Requests(), 1, "a query is not sent unless the cluster heeds the header")
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte("ann:local")), service.Requests()[0].OnBehalfOf)
	assert.Contains(t, as(s.Shell, "bob").Fail("function", "logs", "in/_default/ann"), "query_runner[clerk]")
	preview := as(s.Shell, "ann").Run("function", "replay", "in/_default/ann", "--catch-up", "--dry-run")
	assert.Contains(t, preview, "query_runner[full]")

	assert.Contains(t, s.Try("", append([]string{"user", "set-roles", "ann", "query_runner[in]"}, team...)...).Stderr, "in/_default/ann is paused")
	kv := regexp.MustCompile(` kv=(\S+)`).FindStringSubmatch(s.Output())[1]
	assert.NoError(t, signInToKV(kv, "", "ann", userPassword, gocbcore.ScramSha512AuthMechanism))
	assert.NoError(t, signInToKV(kv, "", "ann", userPassword, gocbcore.PlainAuthMechanism))
	assert.ErrorIs(t, signInToKV(kv, "", "ann", "wrong", gocbcore.ScramSha512AuthMechanism), gocbcore.ErrAuthenticationFailure)
	assert.ErrorIs(t, signInToKV(kv, "", "nobody", userPassword, gocbcore.ScramSha512AuthMechanism), gocbcore.ErrAuthenticationFailure)

	s.Expect("user=ann method=SASL outcome=ERR_UNAUTHENTICATED")
	for range 10 {
		assert.Error(t, signInToKV(kv, "", "admin", "wrong", gocbcore.ScramSha512AuthMechanism))
	}
	assert.Error(t, signInToKV(kv, "", "admin", secret, gocbcore.ScramSha512AuthMechanism), "guesses are limited")

	// Users and owners travel in a backup, and stored users are enough to start with.
	backup := filepath.Join(t.TempDir(), "backup")
	s.Run("backup", backup)
	s.Stop()
	assert.NotRegexp(t, "pw-of-|"+secret, s.Output())
	sh = with(sh, "MILLRACE_DATA_DIR", t.TempDir())
	s = start(sh, "all")
	s.Expect("msg=ready")
	s.Run("restore", backup)
	s.Stop()
	s = start(with(sh, "MILLRACE_PASSWORD", ""), "all")
	defer s.Stop()
	s.Expect("msg=ready")
	assert.Contains(t, with(s.Shell, "MILLRACE_PASSWORD", secret).Fail("user", "whoami"), "password is missing or wrong")
	bob := as(s.Shell, "bob")
	assert.Contains(t, bob.Run("function", "list", "--json"), `"owner": "ann"`)
	bob.Pipe("another one", "user", "passwd", "bob")
	assert.Contains(t, bob.Fail("user", "whoami"), "password is missing or wrong")
}

func TestSecretsStayInAndSurviveAFailedApply(t *testing.T) {
	heard := make(chan string, 100)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/broken" {
			panic(http.ErrAbortHandler)
		}
		heard <- r.Header.Get("Authorization")
	}))
	defer web.Close()
	bindings := func(key string) string {
		return fmt.Sprintf(`{"value": "api", "hostname": %q, "auth_type": "bearer", "bearer_key": %q},
			{"value": "bad", "hostname": %q, "auth_type": "no-auth"}, {"value": "basic", "hostname": "%[1]s/broken", "auth_type": "basic", "username": "u", "password": "hush-3"}`,
			web.URL, key, strings.Replace(web.URL, "//", "//hush-1:hush-2@", 1)+"/broken")
	}
	const name, code = "in/_default/f", `function OnUpdate() {
		curl("GET", api, {});
		log(api, bad, basic, Object.getOwnPropertyNames(api).map(k => api[k]), JSON.stringify([api, bad, basic]));
		try { curl("GET", basic, {}); } catch (e) { log(e, e.stack); }
		curl("GET", bad, {});
	}`
	s := start(with(install(t), "MILLRACE_DATA_DIR", t.TempDir()), "all")
	defer s.Stop()
	s.Expect("msg=ready")
	s.Run("function", "import", teamFunction(t, "f", code, bindings("hush-old")))
	s.Run("function", "deploy", name)
	shown := s.Fail("function", "apply", teamFunction(t, "f", code+` function OnDeploy() { throw "no"; }`, bindings("hush-new")))
	assert.Contains(t, shown, "the previous definition is running again")
	s.Pipe("{}", "doc", "put", "in", "k")
	s.Run("function", "wait", name)
	assert.Equal(t, "Bearer hush-old", <-heard)

	shown += s.Fail("function", "apply", teamFunction(t, "f", code, `{"value": "api", "hostname": "http://hush-4:hush-5@bad host/"}`))
	shown += s.Run("function", "replay", name, "--catch-up", "--dry-run")
	for _, args := range [][]string{{"function", "export"}, {"function", "logs", name}, {"function", "stats", name, "--json"},
		{"function", "history", name, "--json"}, {"dead-letters", "list", name, "--json"}, {"function", "list", "--json"}} {
		shown += s.Run(args...)
	}
	assert.Contains(t, shown, "Unable to perform the request")
	assert.NotContains(t, shown+s.Output(), "hush")
}

func TestDevSignsUsersInButKeepsItsBuckets(t *testing.T) {
	sh := clitest.New(t)
	dev := sh.Dev()
	defer dev.Stop()
	sh.Run("keyspace", "create", "in")
	sh.Pipe(userPassword, "user", "add", "vera", "read_only")
	kv := regexp.MustCompile(`couchbase://(\S+)`).FindStringSubmatch(dev.Output())[1]
	for _, mechanism := range []gocbcore.AuthMechanism{gocbcore.ScramSha512AuthMechanism, gocbcore.PlainAuthMechanism} {
		assert.NoError(t, signInToKV(kv, "", "vera", userPassword, mechanism))
		assert.Error(t, signInToKV(kv, "in", "vera", userPassword, mechanism))
	}
	audit, err := os.ReadFile(filepath.Join(sh.Dir, "audit.log"))
	require.NoError(t, err)
	assert.Contains(t, string(audit), "user=admin method=POST path=/api/v1/users/vera")
}
