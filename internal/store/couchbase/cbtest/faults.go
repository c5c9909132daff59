package cbtest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"

	"github.com/couchbase/gocbcore/v10"
	"github.com/stretchr/testify/require"

	"millrace/internal/sandbox"
)

const hookVariable = "MILLRACE_TEST_HOOK"

// Fault is done to the whole bucket, or its whole server. Its value is the hook's first argument.
type Fault string

// The faults.
const (
	// Hold persists what has been written, and then nothing more.
	Hold Fault = "hold"
	// Release ends a Hold, if there is one.
	Release Fault = "release"
	// Crash loses what was written under a Hold, and ends that.
	Crash Fault = "crash"
	// Restart is a clean one.
	Restart Fault = "restart"
	// Purge removes tombstones. It may keep one that is its vBucket's newest item.
	Purge Fault = "purge"
	// Deny takes from the user the right to write system xattrs, and Allow gives it back.
	Deny  Fault = "deny"
	Allow Fault = "allow"
)

type faults interface {
	cause(*Server, Fault) error
}

// NeedFaults skips the test on a cluster that has no hook.
func (s *Server) NeedFaults() {
	s.t.Helper()
	if _, named := s.faults.(hook); named && os.Getenv(hookVariable) == "" {
		s.t.Skipf("this test causes a fault in the server, which needs %s", hookVariable)
	}
}

// Cause returns once the server serves again.
func (s *Server) Cause(fault Fault) {
	s.t.Helper()
	s.NeedFaults()
	require.NoError(s.t, s.faults.cause(s, fault), "cause a %s", fault)
	if undo, lasts := map[Fault]Fault{Hold: Release, Deny: Allow}[fault]; lasts {
		s.t.Cleanup(func() { s.Cause(undo) })
	}
}

type hook struct{}

func (hook) cause(s *Server, fault Fault) error {
	output, err := exec.Command(os.Getenv(hookVariable), string(fault), s.Bucket).CombinedOutput() //nolint:gosec,noctx // The person who runs the tests names it.
	if err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

type ownSandbox struct {
	*sandbox.Server
	options sandbox.Options
	// held has each vBucket's high seqno at the last Hold.
	held map[uint16]uint64
}

func (o *ownSandbox) open() error {
	server, err := sandbox.Open(o.options)
	if err == nil {
		o.Server, o.options.KVListen, o.options.MgmtListen = server, server.KVAddr(), server.MgmtAddr()
	}
	return err
}

func (o *ownSandbox) cause(s *Server, fault Fault) (err error) {
	switch fault {
	case Hold:
		o.HoldPersistence(s.Bucket)
		o.held, err = s.highSeqs()
	case Release:
		o.ReleasePersistence(s.Bucket)
	case Crash:
		for vb, seq := range o.held {
			err = errors.Join(err, o.Failover(s.Bucket, vb, seq))
		}
		o.ReleasePersistence(s.Bucket)
	case Restart:
		err = errors.Join(o.Close(), o.open())
	case Purge:
		err = o.PurgeTombstones(s.Bucket)
	case Deny, Allow:
		o.DenySystemXattrs(fault == Deny)
	}
	return err
}

func (s *Server) highSeqs() (map[uint16]uint64, error) {
	reply, err := Await(func(done func(*gocbcore.StatsResult, error)) (gocbcore.PendingOp, error) {
		return s.Agent.Stats(gocbcore.StatsOptions{Key: "vbucket-seqno", Deadline: Deadline()}, done)
	})
	if err != nil {
		return nil, err
	}
	seqs := map[uint16]uint64{}
	for _, node := range reply.Servers {
		for vb := range uint16(s.Partitions()) {
			if seqs[vb], err = strconv.ParseUint(node.Stats[fmt.Sprintf("vb_%d:high_seqno", vb)], 10, 64); err != nil {
				return nil, err
			}
		}
	}
	return seqs, nil
}
