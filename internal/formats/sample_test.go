package formats

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"

	"millrace/internal/broker"
	"millrace/internal/cli/clitest"
	"millrace/internal/stack"
	"millrace/internal/store/postgres/pgtest"
)

func TestMain(m *testing.M) {
	stack.RunWorkerIfAsked()
	// These tests mostly wait, so more of them run at once than there may be cores, unless -parallel says otherwise.
	_ = flag.Set("test.parallel", "4")
	os.Exit(pgtest.Main(m))
}

const (
	// The sample's keyspaces in the sandbox.
	source, results, metadata = "shop.app.orders", "shop.app.results", "shop.app.timers"
	// The sample's second user.
	reader, readerPassword = "reader", "not-a-secret"
)

// sample is a data folder and its database.
type sample struct {
	clitest.Shell
	db *pgtest.Database
}

func newSample(t *testing.T) sample {
	sh := clitest.New(t)
	sh.Env = map[string]string{"MILLRACE_PASSWORD": "not-a-secret-either"}
	return sample{sh, pgtest.New(t)}
}

func samplePaths(format int) (archive, sql string) {
	return fmt.Sprintf("testdata/%d.tar.gz", format), fmt.Sprintf("testdata/%d.sql", format)
}

// unpack makes a copy of a format's sample.
func unpack(t *testing.T, format int) sample {
	s := newSample(t)
	archive, sqlFile := samplePaths(format)
	output, err := exec.Command("tar", "-xzf", archive, "-C", s.Dir).CombinedOutput()
	require.NoError(t, err, "%s", output)
	sql, err := os.ReadFile(sqlFile)
	require.NoError(t, err)
	// A dump changes the settings of its session, so it gets one of its own.
	conn, err := pgx.Connect(t.Context(), s.db.URL)
	require.NoError(t, err)
	_, err = conn.Exec(t.Context(), string(sql))
	require.NoError(t, err)
	require.NoError(t, conn.Close(t.Context()))
	return s
}

func (s sample) dev(args ...string) *clitest.Job {
	s.T.Helper()
	return s.Dev(append(args, "--postgres", s.db.URL)...)
}

// inJetStream opens the folder's streams while millrace is stopped.
func (s sample) inJetStream(use func(js jetstream.JetStream)) {
	embedded, err := broker.EmbedWithKey(s.Dir, "", slog.Default())
	require.NoError(s.T, err)
	defer embedded.Close()
	js, err := broker.Connect(embedded.Address, "test")
	require.NoError(s.T, err)
	defer js.Conn().Close()
	use(js)
}
