package sandbox_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
	"millrace/internal/sandbox/wire"
)

const victimDirVariable = "SANDBOX_VICTIM_DIR"

func TestKillLosesNothingAcknowledgedOrStreamed(t *testing.T) {
	if dir := os.Getenv(victimDirVariable); dir != "" {
		fmt.Println(open(t, sandbox.Options{Dir: dir}).KVAddr())
		_, _ = io.Copy(io.Discard, os.Stdin) // until killed, or the parent dies
		return
	}
	t.Parallel()
	dir := t.TempDir()
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), victimDirVariable+"="+dir)
	_, err := victim.StdinPipe()
	require.NoError(t, err)
	output, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	t.Cleanup(func() { _ = victim.Process.Kill() })
	addr, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	addr = strings.TrimSpace(addr)

	reader, writer := dialBucket(t, addr), dialBucket(t, addr)
	reader.succeed(openDCPPacket("reader"), endlessStreamPacket())
	const acknowledged, inFlight = 500, 200
	var unanswered []wire.Packet
	for i := range acknowledged + inFlight {
		if write := setPacket(numbered(i), numbered(i)); i < acknowledged {
			writer.succeed(write)
		} else {
			unanswered = append(unanswered, write)
		}
	}
	writer.send(unanswered...)
	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())

	promised := acknowledged
	for p := new(wire.Packet); reader.reader.Read(p, 1<<20) == nil; {
		if p.Opcode == memd.CmdDcpMutation {
			promised = max(promised, int(be.Uint64(p.Extras)))
		}
	}
	server := open(t, sandbox.Options{Dir: dir})
	s := connectDCP(t, server.KVAddr()).open(untilNow)
	require.Len(t, s.history, 2, "an unclean stop starts a new branch")
	s.expect(fmt.Sprintf("disk 0-%d", s.history[0].SeqNo))
	for i := range promised {
		require.Equal(t, numbered(i), string(s.expect(fmt.Sprintf("%d set %s", i+1, numbered(i))).value))
	}
}

func TestCleanRestartKeepsEverything(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := open(t, sandbox.Options{Dir: dir})
	orders := connect(t, server.KVAddr()).in(server, "app", "orders")
	before := orders.set("a", "1")
	orders.setExpiring("brief", "1", 1)
	require.NoError(t, server.Close())

	server = open(t, sandbox.Options{Dir: dir, Partitions: 64})
	s := connectDCP(t, server.KVAddr()).open(request{}.only(orders.collection))
	require.Equal(t, []gocbcore.FailoverEntry{{VbUUID: before.MutationToken.VbUUID}}, s.history)
	for s.next().line != "5 expire brief" {
	}
	orders = connect(t, server.KVAddr()).in(server, "app", "orders")
	require.Equal(t, "1", orders.get("a"))
	after := orders.set("a", "2")
	require.EqualValues(t, 6, after.MutationToken.SeqNo)
	require.Greater(t, after.Cas, before.Cas)
}

func TestOpenNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	busyDir := t.TempDir()
	busy := open(t, sandbox.Options{Dir: busyDir})

	futureDir := t.TempDir()
	db, err := pebble.Open(futureDir, &pebble.Options{})
	require.NoError(t, err)
	require.NoError(t, db.Set([]byte("a"), []byte(`{"format":99}`), nil))
	require.NoError(t, db.Close())

	for want, options := range map[string]sandbox.Options{
		"in use by another sandbox":  {Dir: busyDir},
		"KV port: listen tcp":        {Dir: t.TempDir(), KVListen: busy.KVAddr()},
		"management port: listen":    {Dir: t.TempDir(), MgmtListen: busy.MgmtAddr()},
		"it has format 99":           {Dir: futureDir},
		"partitions must be from 1 ": {Dir: t.TempDir(), Partitions: 5000},
		"needs a directory":          {},
	} {
		options.User, options.Password = user, password
		_, err := sandbox.Open(options)
		require.ErrorContains(t, err, want)
	}
}
