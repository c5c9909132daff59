package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"millrace/schema"
)

func TestAUserWhoCannotMarkWritesIsToldWhichRoleIsMissing(t *testing.T) {
	o := startOnCall(t)
	role := "needs the role bucket_full_access[" + src.Bucket + "]"
	o.deploy("f", `function OnUpdate(doc, meta) { log("ran"); doc.n++; src[meta.id] = doc; }`)
	assert.Empty(t, o.dump(src), "the check stores nothing")

	o.denySystemXattrs(true)
	o.put("a", `{"n":0}`)
	o.awaitProblem("f", role)
	o.says(1, "grant the role", "doctor")
	o.denySystemXattrs(false)
	o.Wait("f")
	assert.JSONEq(t, `{"n":1}`, o.get(src, "a"))
	assert.Len(t, o.Logged("f"), 1, "the event waited, and did not run again")

	o.pause("f")
	o.denySystemXattrs(true)
	o.says(1, role, "function", "resume", "f")
	o.undeploy("f")
	o.says(1, role, "function", "deploy", "f")
	o.deploy("reader", `function OnUpdate() {}`, func(fn *schema.Function) { fn.Config.Buckets = nil })
}
