package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/api/wire"
	"millrace/schema"
)

func logging(word string) string {
	return fmt.Sprintf(`function OnUpdate(doc, meta) { log(%q, meta.id); }
function OnDelete(meta) { log("deleted", meta.id); }`, word)
}

// beerSample is Couchbase's data set if it lies beside the repository, or else as many made-up documents.
func beerSample(t *testing.T) string {
	const real = "../../../shared/data/beer-sample.jsonl.gz"
	if _, err := os.Stat(real); err == nil {
		return real
	}
	var lines strings.Builder
	for i := range 7303 {
		fmt.Fprintf(&lines, `{"id": "beer-%d", "doc": {"type": "beer", "abv": %d}}`+"\n", i, i%12)
	}
	return writeFile(t, "beers.jsonl", lines.String())
}

func TestTheLifecycleWalkThrough(t *testing.T) {
	const name = "my_evt_function"
	sh := withKeyspaces(t, "beer-sample")
	assert.Contains(t, sh.Run("doc", "load", "beer-sample", beerSample(t)), "Loaded 7303 documents")
	sh.Run("function", "import", exportOf(t, name, "beer-sample", logging("first")))
	assert.Regexp(t, name+` +undeployed +beer-sample\._default\._default`, sh.Run("function", "list"))

	sh.Run("function", "deploy", name)
	stats := caughtUp(sh, name)
	assert.EqualValues(t, 7303, stats.Execution[schema.UpdateSuccess])
	assert.Equal(t, &wire.Remaining{}, stats.Remaining)
	assert.Equal(t, 7303, strings.Count(sh.Run("function", "logs", name), `[INFO] "first"`))
	assert.Contains(t, sh.Fail("function", "delete", name), "undeploy it first")

	sh.Run("function", "pause", name)
	assert.Contains(t, sh.Fail("function", "wait", name), "resume it first")
	sh.Pipe(`{"type": "beer"}`, "doc", "put", "beer-sample", "during-the-pause")
	assert.Contains(t, sh.Run("function", "apply", exportOf(t, name, "beer-sample", logging("edited"))), "saved, and is paused")
	sh.Run("function", "resume", name)
	assert.EqualValues(t, 7304, caughtUp(sh, name).Execution[schema.UpdateSuccess])
	assert.Regexp(t, `on_update_success +7304\n`, sh.Run("function", "stats", name))

	follower := sh.Start("function", "logs", "-f", name)
	follower.Expect(`"edited" "during-the-pause"`)
	sh.Run("doc", "delete", "beer-sample", "during-the-pause")
	follower.Expect(`"deleted" "during-the-pause"`)
	follower.Stop()

	sh.Run("function", "undeploy", name)
	sh.Run("function", "delete", name)
	assert.Equal(t, "[]\n", sh.Run("function", "list", "--json"))
	assert.Contains(t, sh.Fail("function", "deploy", name), "millrace function list")
}

func TestWhereADeployStarts(t *testing.T) {
	sh := withKeyspaces(t, "in")
	for i := range 10 {
		sh.Pipe("{}", "doc", "put", "in", fmt.Sprint(i+1))
	}
	sh.Run("doc", "delete", "in", "2")
	scoped := func(fn *schema.Function) { fn.Scope = schema.FunctionScope{Bucket: "in", Scope: "_default"} }
	sh.Run("function", "import", exportOf(t, "f", "in", logging("created")), exportOf(t, "f", "in", logging("created"), scoped))

	sh.Run("function", "deploy", "f", "--from", "everything")
	counted := caughtUp(sh, "f").Execution
	assert.EqualValues(t, 9, counted[schema.UpdateSuccess], "only each document's last change is seen")
	assert.EqualValues(t, 1, counted[schema.DeleteSuccess])

	const late = "in/_default/f"
	assert.Contains(t, sh.Fail("function", "deploy", late, "--from", "later"), "everything or now")
	sh.Run("function", "deploy", late, "--from", "now", "--paused")
	sh.Pipe("{}", "doc", "put", "in", "11")
	sh.Run("function", "resume", late)
	assert.EqualValues(t, 1, caughtUp(sh, late).Execution[schema.UpdateSuccess])

	exported := sh.Run("function", "export", late)
	assert.Equal(t, 1, strings.Count(exported, `"appname"`))
	assert.Contains(t, sh.Run("function", "apply", writeFile(t, "export.json", exported)), late+" unchanged, and is deployed")
}

func TestApplyNeverLeavesAFunctionStopped(t *testing.T) {
	sh := withKeyspaces(t, "in", "other")
	deployed := func(fn *schema.Function) { fn.Settings[schema.DeploymentStatus] = true }
	throwing := func(fn *schema.Function) {
		fn.Config.Constants = []schema.ConstantBinding{{Alias: "limit", Literal: "missing.value"}}
	}
	unbound := func(fn *schema.Function) {
		fn.Config.Buckets = []schema.BucketBinding{{Alias: "out", Bucket: "nowhere"}}
	}

	assert.Contains(t, sh.Fail("function", "apply", exportOf(t, "f", "in", logging("never"), deployed, throwing)), "missing is not defined")
	assert.Contains(t, sh.Run("function", "apply", exportOf(t, "f", "in", logging("one"), deployed)), "f deployed")
	sh.Pipe("{}", "doc", "put", "in", "a")
	sh.Run("function", "wait", "f")
	assert.Contains(t, sh.Run("function", "apply", writeFile(t, "f.js", logging("two"))), "listens to in.", "bare code keeps the saved keyspaces")

	for want, file := range map[string]string{
		"appcode: line 1, column":                  exportOf(t, "f", "in", "function OnUpdate( {"),
		"millrace keyspace create":                 exportOf(t, "f", "in", logging("never"), unbound),
		"undeploy the function first":              exportOf(t, "f", "other", logging("never")),
		"the previous definition is running again": exportOf(t, "f", "in", logging("never"), throwing),
	} {
		assert.Contains(t, sh.Fail("function", "apply", file), want)
	}
	assert.Contains(t, sh.Fail("function", "import", exportOf(t, "f", "in", logging("never"))), "millrace function apply")

	sh.Pipe("{}", "doc", "put", "in", "b")
	assert.EqualValues(t, 2, caughtUp(sh, "f").Execution[schema.UpdateSuccess])
	assert.Regexp(t, `^\S+ \[INFO\] "one" "a" ?\n\S+ \[INFO\] "two" "b" ?\n$`, sh.Run("function", "logs", "f"))
}

func TestMistakesInCodeAreShown(t *testing.T) {
	sh := withKeyspaces(t, "in")
	broken := writeFile(t, "geoip.js", `function OnUpdate(doc, meta) {
  log(firstOctet(doc.ip_start));
}
function firstOctet(ip) {
  return = ip.split(".")[0];
}`)
	message := sh.Fail("function", "import", broken)
	assert.Contains(t, message, broken+": line 5, column 10: SyntaxError")
	assert.Contains(t, message, "5 | return = ip")

	sh.Run("function", "import", exportOf(t, "f", "in", `function OnUpdate(doc) { throw new Error("no " + doc.thing); }`))
	assert.Equal(t, "[]\n", sh.Run("dead-letters", "list", "f", "--json"))
	sh.Run("function", "deploy", "f")
	sh.Pipe(`{"thing": "luck"}`, "doc", "put", "in", "odd\x1bkey")
	assert.EqualValues(t, 1, caughtUp(sh, "f").Failures[schema.DeadLetters])
	var letters []wire.DeadLetter
	sh.JSON(&letters, "dead-letters", "list", "f")
	require.Len(t, letters, 1)
	assert.Equal(t, "odd\x1bkey", letters[0].Key)
	assert.Regexp(t, `update +in\._default\._default +"odd\\x1bkey" .*Error: no luck`, sh.Run("dead-letters", "list", "f"))
}
