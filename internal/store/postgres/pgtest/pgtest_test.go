package pgtest

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAServerIsLikeAManagedOneAndSurvivesAKill(t *testing.T) {
	db := NewAlone(t)
	db.Exec("CREATE TABLE t AS SELECT 7 AS n")
	require.True(t, Value[bool](db, "SELECT rolreplication AND NOT rolsuper FROM pg_roles WHERE rolname = current_user"))
	db.Server.Kill()
	require.Error(t, db.Pool.Ping(t.Context()))
	require.NoError(t, db.Server.Start())
	db.Pool.Reset()
	require.Equal(t, 7, Value[int](db, "SELECT n FROM t"))
}
