package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

func TestTimersInATableOutlastACrashOfItsServer(t *testing.T) {
	t.Parallel()
	w, db := startWithTables(t, "")
	inTable := func(fn *schema.Function) {
		fn.Config.MetadataBucket, fn.Config.MetadataScope, fn.Config.MetadataCollection = "pg", "millrace", "timers"
	}
	rows := func() int { return pgtest.Value[int](db, "SELECT count(*) FROM millrace.timers") }
	w.deploy("plain", mirrorCode, inTable)
	assert.True(t, pgtest.Value[bool](db, "SELECT to_regnamespace('millrace') IS NULL"), "a function without timers makes nothing")

	w.deploy("f", ringCode, inTable)
	w.put("never", "8.64e15")
	w.put("soon", fmt.Sprint(time.Now().UnixMilli()+1000))
	w.Wait("f")
	db.Server.Kill()
	w.put("meanwhile", "0")
	assert.NoError(t, db.Server.Start())
	db.Pool.Reset()
	w.Until("both have fired", func() bool {
		log := strings.Join(w.Logged("f"), "")
		return strings.Contains(log, "soon") && strings.Contains(log, "meanwhile")
	})
	w.untilPending("f", 1)

	db.Exec("TRUNCATE millrace.timers")
	w.Until("the loss is told", func() bool { return strings.Contains(fmt.Sprint(w.Progress("f").Warnings), "dropped or emptied: 1") })
	w.put("never", "8.64e15")
	w.untilPending("f", 1)
	assert.Equal(t, 1, rows())
	w.undeploy("f")
	assert.Zero(t, rows())
}
