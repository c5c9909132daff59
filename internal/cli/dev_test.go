package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
	"millrace/internal/datadir"
	"millrace/schema"
)

func TestDevFollowsAFileAcrossEditsAndRestarts(t *testing.T) {
	copying := func(word string) string {
		return fmt.Sprintf(`function OnUpdate(doc, meta) { dst[meta.id] = %q; log(%[1]q, meta.id); }`, word)
	}
	file := writeFile(t, "hello.js", copying("one"))
	sh := clitest.New(t)
	dev := sh.Dev(file)
	assert.Contains(t, dev.Output(), "dst is output._default._default")
	handles := func(key, word string) {
		t.Helper()
		sh.Pipe("{}", "doc", "put", "default", key)
		dev.Expect(fmt.Sprintf("[INFO] %q %q", word, key))
		assert.Equal(t, fmt.Sprintf("%q\n", word), sh.Run("doc", "get", "output", key))
	}
	handles("a", "one")

	require.NoError(t, os.WriteFile(file, []byte(copying("two")), 0o600))
	dev.Expect("hello reloaded")
	handles("b", "two")

	require.NoError(t, os.WriteFile(file, []byte("function OnUpdate( {"), 0o600))
	dev.Expect("Not reloaded: " + file + ": line 1")
	handles("c", "two")

	require.NoError(t, os.WriteFile(file+"~", []byte(copying("three")), 0o600))
	require.NoError(t, os.Rename(file+"~", file))
	dev.Expect("hello reloaded")
	handles("d", "three")

	assert.Contains(t, sh.Fail("dev", "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0"), "already running")
	dev.Stop()
	dev = sh.Dev(file)
	assert.Contains(t, dev.Output(), "hello is unchanged")
	handles("e", "three")
	assert.EqualValues(t, 5, caughtUp(sh, "hello").Execution[schema.UpdateSuccess])
}

func TestDevStartsAfreshOnAnotherSource(t *testing.T) {
	file := exportOf(t, "f", "first", logging("seen"))
	sh := clitest.New(t)
	dev := sh.Dev(file)
	wildcard := func(fn *schema.Function) { fn.Config.SourceScope, fn.Config.SourceCollection = "s", "*" }
	require.NoError(t, os.Rename(exportOf(t, "f", "second", logging("seen"), wildcard), file))
	dev.Expect("starts afresh")
	dev.Expect("f deployed")
	sh.Pipe("{}", "doc", "put", "second.s.docs", "k")
	dev.Expect(`"seen" "k"`)
}

func TestDevTellsOfFunctionsFromAnEarlierRun(t *testing.T) {
	const code = "function OnUpdate(doc, meta) { src[meta.id] = doc; }"
	sh := clitest.New(t)
	sh.Dev(writeFile(t, "old.js", code)).Stop()
	result := sh.Try("", "dev", writeFile(t, "new.js", code), "--listen", "127.0.0.1:0", "--kv-listen", "127.0.0.1:0")
	assert.Equal(t, 1, result.Status)
	assert.Contains(t, result.Stdout, "old is still deployed")
	assert.Contains(t, result.Stderr, "functions new and old both listen to and write")
	assert.Contains(t, result.Stderr, "start dev with no FILE")
}

func TestTheDemoRunsAndClientsFindIt(t *testing.T) {
	t.Chdir(t.TempDir())
	sh := clitest.Shell{T: t}
	dev := sh.Dev("--demo")
	assert.Regexp(t, `after .*"ip_num_start":118242305,"ip_num_end":121519113`, dev.Output())
	assert.Contains(t, dev.Output(), "doc get geoip")
	assert.FileExists(t, filepath.Join(".millrace", "demo", "enrich", "enrich.js"))
	assert.EqualValues(t, 3, caughtUp(sh, "enrich").Execution[schema.UpdateSuccess], "write-backs do not run again")

	address, err := datadir.Find("")
	require.NoError(t, err)
	assert.NotContains(t, dev.Output(), address.Password)
	t.Chdir(t.TempDir())
	sh.Env = map[string]string{"MILLRACE_URL": address.URL + "/"}
	assert.Contains(t, sh.Fail("function", "list"), "Set MILLRACE_PASSWORD")
	sh.Env["MILLRACE_PASSWORD"] = address.Password
	assert.Contains(t, sh.Run("function", "list"), "enrich")

	taken := address.URL[len("http://"):]
	assert.Contains(t, sh.Fail("dev", "--listen", taken, "--kv-listen", "127.0.0.1:0"), "choose another with --listen")
}

func TestALoneSandboxServesAsAClusterAndSharesDevsData(t *testing.T) {
	remote := clitest.New(t)
	remote.Env = map[string]string{"MILLRACE_PASSWORD": "chosen"}
	sandbox := remote.Start("sandbox", "orders", "--kv-listen", "127.0.0.1:0")
	sandbox.Expect("Ready.")
	url := regexp.MustCompile(`couchbase://\S+`).FindString(sandbox.Output())
	config := writeFile(t, "clusters.yaml", "clusters: [{url: '"+url+"', user: admin, password: chosen, buckets: [orders]}]")

	sh := clitest.New(t)
	dev := sh.Dev("--config", config, exportOf(t, "f", "orders", logging("seen")))
	assert.NotContains(t, dev.Output(), "Created keyspace orders")
	sh.Pipe("7", "doc", "put", "orders", "k")
	dev.Expect(`"seen" "k"`)
	dev.Stop()
	sandbox.Stop()

	remote.Dev()
	assert.Equal(t, "7\n", remote.Run("doc", "get", "orders", "k"))
}
