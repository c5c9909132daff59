package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"millrace/schema"
)

func TestThePassThatRearmsTimersIsHandedOver(t *testing.T) {
	t.Parallel()
	o := operate(start(t))
	const count, changed = 1500, 40
	o.fill(count, 1)
	o.put("between", `{}`)
	// Until the gate opens, the pass is slow. The clock that the handler sees must move.
	o.imports(define("f", `function OnUpdate(doc, meta) {
		if (!dst["open"]) for (const began = Date.now(); Date.now() < began + 20;);
		log(meta.id);
		createTimer(ring, new Date(), "now:" + meta.id);
		createTimer(ring, new Date(Date.now() - 1), "past:" + meta.id);
		if (!doc.due) createTimer(ring, new Date("2099-01-01"), meta.id, doc.v);
		else if (doc.due > Date.now()) createTimer(ring, new Date(doc.due), meta.id, meta.id);
	}
	function ring(id) { if (id) dst[id] = "rang"; }`, eventing76.exported))
	o.function("deploy", "f", "--paused", "--rearm-timers")
	due := time.Now().Add(time.Second)
	eventing76.write(o.world, "between", fmt.Sprintf(`{"due":%d}`, due.UnixMilli()))
	var ran []string
	for i := range changed {
		o.awaitLog("f")
		if key := fmt.Sprint("doc", i); i%2 == 0 {
			eventing76.write(o.world, key, `{"v":2}`)
		} else {
			o.put(key, `{"v":2}`)
			ran = append(ran, `"`+key+`"`)
		}
	}
	time.Sleep(time.Until(due))

	o.resume("f")
	passesMore := func() {
		before := o.rearmed("f").Documents
		o.Until("the pass moves", func() bool { return o.rearmed("f").Documents > before })
	}
	passesMore()
	o.Consumer.Start()
	o.Until("two workers share the lanes", func() bool {
		workers := o.Progress("f").Workers
		return len(workers) == 2 && workers[0].Lanes == 8 && workers[1].Lanes == 8
	})
	passesMore()
	o.Consumer.StopOne()
	assert.False(t, o.rearmed("f").Done, "both handovers must fall inside the pass")
	o.openGate()
	o.Wait("f")

	assert.ElementsMatch(t, ran, o.Logged("f"), "each change runs once, and no write of the old function's")
	const passed = count - changed/2 + 1
	assert.Equal(t, schema.RearmCounts{Documents: passed, Armed: passed, PastDue: 2 * passed, Missed: 1}, o.rearmed("f").RearmCounts)
	o.Until("the timer has fired", func() bool { return len(o.dump(dst)) > 1 })
	o.untilPending("f", count)
	assert.Equal(t, map[string]string{"open": "true", "between": `"rang"`}, o.dump(dst))
}
