package pguser

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"millrace/internal/cli/clitest"
	"millrace/internal/store/postgres/pgtest"
	"millrace/schema"
)

// finding returns doctor's one finding on the database with the text in its cause.
func finding(sh clitest.Shell, text string) schema.Finding {
	sh.T.Helper()
	var checkup schema.Checkup
	require.NoError(sh.T, json.Unmarshal([]byte(sh.Try("", "doctor", "--json").Stdout), &checkup))
	var found schema.Findings
	for _, f := range checkup.Findings {
		if f.Function == "" && strings.Contains(f.Cause, text) {
			found = append(found, f)
		}
	}
	require.Len(sh.T, found, 1, "%q in %+v", text, checkup.Findings)
	return found[0]
}

// follow runs the first statement of a problem's advice as the superuser.
func follow(sh clitest.Shell, db *pgtest.Database, text string) {
	sh.T.Helper()
	f := finding(sh, text)
	assert.Equal(sh.T, schema.Failed, f.Severity)
	statement, _, _ := strings.Cut(f.Advice, ";")
	require.NoError(sh.T, db.Server.Admin(db.Name, statement), statement)
}

func TestDoctorFailsOnlyForWhatIsNeeded(t *testing.T) {
	t.Parallel()
	db, sh := pgtest.NewAlone(t, "wal_level=replica", "max_replication_slots=0", "max_wal_senders=0"), clitest.New(t)
	db.Exec("CREATE TABLE t (id int PRIMARY KEY)")
	sh.Dev("--postgres", db.URL)
	needs := []string{"wal_level is replica", "no WAL sender is free", "no replication slot is free"}
	sh.Run("doctor")
	for _, need := range needs {
		assert.Equal(t, schema.Notice, finding(sh, need).Severity)
	}
	sh.Run("function", "import", writeFile(t, "f.js", "// @table t\nfunction OnUpdate() {}"))
	assert.Contains(t, sh.Fail("doctor"), "problems found: 3")
	for _, need := range needs {
		follow(sh, db, need)
	}
}

func TestDoctorsAdviceLeadsToADeploy(t *testing.T) {
	t.Parallel()
	db, sh := pgtest.NewAlone(t), clitest.New(t)
	require.NoError(t, db.Server.Admin(db.Name, "ALTER ROLE app NOREPLICATION", "ALTER DATABASE "+db.Name+" OWNER TO postgres",
		`CREATE TABLE "Orders" (id int PRIMARY KEY); INSERT INTO "Orders" VALUES (1)`))
	sh.Dev("--postgres", db.URL)
	sh.Run("function", "import", writeFile(t, "f.js", "// @table Orders\nfunction OnUpdate() { createTimer(ring, new Date(2100, 1), 'r'); } function ring() {}"))
	for _, problem := range []string{"cannot hold timers", "may not replicate", "may not create a publication", "cannot read every row", "only its owner"} {
		follow(sh, db, problem)
	}
	assert.Contains(t, sh.Run("doctor"), "All is well")
	sh.Run("function", "deploy", "f")
	sh.Run("function", "wait", "f")
	assert.Equal(t, 1, pgtest.Value[int](db, "SELECT count(*) FROM millrace.timers"))
	assert.Contains(t, sh.Run("doctor"), "All is well")
}

func TestDoctorTellsOfALostSlot(t *testing.T) {
	t.Parallel()
	db := pgtest.NewAlone(t, "max_slot_wal_keep_size=1MB")
	db.Exec("SELECT pg_create_logical_replication_slot('mine', 'pgoutput')")
	sh := clitest.New(t)
	sh.Dev("--config", writeFile(t, "c.yaml", "postgres: [{name: postgres, slot: mine, publication: mine, url: '"+db.URL+"'}]"))
	assert.Contains(t, finding(sh, "cannot be used").Advice, "CREATE PUBLICATION")
	assert.Equal(t, schema.Notice, finding(sh, "no function is deployed to read it").Severity)
	const advance = "SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal()"
	assert.NoError(t, db.Server.Admin(db.Name, advance, advance, advance, "CHECKPOINT"))
	assert.Equal(t, schema.Failed, finding(sh, "invalidated the slot mine").Severity)
}
