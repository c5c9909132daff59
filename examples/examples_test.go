package examples_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/internal/cli/clitest"
	"millrace/internal/stack"
	"millrace/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	os.Exit(pgtest.Main(m))
}

// run deploys an example and gives it its documents.
func run(t *testing.T, name, source string) clitest.Shell {
	t.Helper()
	sh := clitest.New(t)
	sh.Dev(name + "/" + name + ".json")
	sh.Run("doc", "load", source, name+"/docs.jsonl")
	sh.Run("function", "wait", name)
	assert.Equal(t, "[]\n", sh.Run("dead-letters", "list", name, "--json"))
	return sh
}

func assertHolds(sh clitest.Shell, keyspace string, lines ...string) {
	sh.T.Helper()
	assert.ElementsMatch(sh.T, lines, strings.Split(strings.TrimSpace(sh.Run("doc", "dump", keyspace)), "\n"))
}

func TestEnrich(t *testing.T) {
	sh := run(t, "enrich", "geoip")
	assertHolds(sh, "geoip",
		`{"id":"range::1","doc":{"type":"ip_country_map","country":"RU","ip_start":"7.12.60.1","ip_end":"7.62.60.9","ip_num_start":118242305,"ip_num_end":121519113}}`,
		`{"id":"range::2","doc":{"type":"ip_country_map","country":"NZ","ip_start":"203.0.113.0","ip_end":"203.0.113.255","feed_id":9007199254740993,"ip_num_start":3405803776,"ip_num_end":3405804031}}`,
		`{"id":"country::NZ","doc":{"type":"country","name":"New Zealand"}}`)

	sh.Pipe(`{"type": "ip_country_map", "ip_start": "7.12.60.256"}`, "doc", "put", "geoip", "bad")
	sh.Run("function", "wait", "enrich")
	assert.Contains(t, sh.Run("dead-letters", "list", "enrich"), "not an IPv4 address: 7.12.60.256")
}

func TestPurge(t *testing.T) {
	assertHolds(run(t, "purge", "sessions"), "sessions",
		`{"id":"session::1","doc":{"type":"session","account":101},"expiry":4102444800}`,
		`{"id":"limits","doc":{"type":"settings","max_sessions":5}}`)
}

func TestArchive(t *testing.T) {
	sh := run(t, "archive", "shop.live.customers")
	assertHolds(sh, "shop.live.customers",
		`{"id":"customer::1","doc":{"type":"customer","plan":"team","active":true}}`,
		`{"id":"coupon::spring","doc":{"type":"coupon","percent":10,"active":false}}`)
	assertHolds(sh, "shop.archive.customers", `{"id":"customer::2","doc":{"type":"customer","plan":"trial","active":false}}`)
}

func TestRedact(t *testing.T) {
	const (
		one = `{"id":"profile::1","doc":{"type":"shared_profile","id":1,"nickname":"user-one","basic_profile":{"services":["music","radio"]},"timezone":-7}}`
		two = `{"id":"profile::2","doc":{"type":"shared_profile","id":2,"nickname":"user-two","basic_profile":{"services":[]},"timezone":1}}`
	)
	sh := run(t, "redact", "profiles")
	assertHolds(sh, "partner", one, two)

	sh.Run("doc", "delete", "profiles", "profile::2")
	sh.Run("function", "wait", "redact")
	assertHolds(sh, "partner", one)
}
