package sandbox_test

import (
	"crypto/rand"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/couchbase/gocbcore/v10"
	"github.com/couchbase/gocbcore/v10/memd"
	"github.com/stretchr/testify/require"
)

type dcpClient struct {
	*gocbcore.DCPAgent
	t testing.TB
}

func connectDCP(t testing.TB, addr string, adjust ...func(*gocbcore.DCPAgentConfig)) dcpClient {
	t.Helper()
	config := &gocbcore.DCPAgentConfig{
		BucketName: bucket, SeedConfig: gocbcore.SeedConfig{MemdAddrs: []string{addr}}, SecurityConfig: security,
		IoConfig:          gocbcore.IoConfig{UseCollections: true},
		CompressionConfig: gocbcore.CompressionConfig{Enabled: true},
		DCPConfig:         gocbcore.DCPConfig{UseExpiryOpcode: true},
	}
	for _, change := range adjust {
		change(config)
	}
	agent, err := gocbcore.CreateDcpAgent(config, rand.Text(),
		memd.DcpOpenFlagProducer|memd.DcpOpenFlagIncludeXattrs|memd.DcpOpenFlagIncludeDeleteTimes)
	require.NoError(t, err)
	t.Cleanup(func() { _ = agent.Close() })
	_, err = awaitCall(func(done func(*gocbcore.WaitUntilReadyResult, error)) (gocbcore.PendingOp, error) {
		return agent.WaitUntilReady(time.Now().Add(patience), gocbcore.WaitUntilReadyOptions{}, done)
	})
	require.NoError(t, err)
	return dcpClient{agent, t}
}

// request is a stream request. An end of 0 means endless.
type request struct {
	vb                             uint16
	flags                          memd.DcpStreamAddFlag
	uuid                           gocbcore.VbUUID
	start, end, snapStart, snapEnd gocbcore.SeqNo
	gocbcore.OpenStreamOptions
}

var untilNow = request{flags: memd.DcpStreamAddFlagLatest}

func resumeAt(uuid gocbcore.VbUUID, seq gocbcore.SeqNo) request {
	return request{uuid: uuid, start: seq, snapStart: seq, snapEnd: seq}
}

func (r request) only(collections ...uint32) request {
	r.FilterOptions = &gocbcore.OpenStreamFilterOptions{CollectionIDs: collections}
	return r
}

func (d dcpClient) openFor(observer gocbcore.StreamObserver, r request, done gocbcore.OpenStreamCallback) (gocbcore.PendingOp, error) {
	if r.end == 0 {
		r.end = math.MaxUint64
	}
	return d.OpenStream(r.vb, r.flags, r.uuid, r.start, r.end, r.snapStart, r.snapEnd, observer, r.OpenStreamOptions, done)
}

func (d dcpClient) tryOpen(r request) (s *stream, err error) {
	s = &stream{t: d.t, events: make(chan event, 1<<12)}
	s.history, err = awaitCall(func(done func([]gocbcore.FailoverEntry, error)) (gocbcore.PendingOp, error) {
		return d.openFor(s, r, done)
	})
	return s, err
}

func (d dcpClient) open(r request) *stream {
	d.t.Helper()
	s, err := d.tryOpen(r)
	require.NoError(d.t, err)
	return s
}

func (d dcpClient) requireRollback(r request, to gocbcore.SeqNo) {
	d.t.Helper()
	_, err := d.tryOpen(r)
	var rollback gocbcore.DCPRollbackError
	require.ErrorAs(d.t, err, &rollback)
	require.Equal(d.t, to, rollback.SeqNo)
}

// event is a DCP message, with a line that sums it up.
type event struct {
	line     string
	value    []byte
	datatype uint8
}

// stream records what a DCP stream delivers.
type stream struct {
	gocbcore.StreamObserver // nil: a message without a method below is a failure
	t                       testing.TB
	history                 []gocbcore.FailoverEntry
	events                  chan event
}

func (s *stream) next() event {
	s.t.Helper()
	select {
	case e := <-s.events:
		return e
	case <-time.After(patience):
		require.FailNow(s.t, "the stream sent nothing")
		return event{}
	}
}

// expect checks the next messages, and returns the last.
func (s *stream) expect(lines ...string) (last event) {
	s.t.Helper()
	for _, line := range lines {
		last = s.next()
		require.Equal(s.t, line, last.line)
	}
	return last
}

func (s *stream) record(format string, args ...any) {
	s.events <- event{line: fmt.Sprintf(format, args...)}
}

func (s *stream) SnapshotMarker(m gocbcore.DcpSnapshotMarker) {
	source := "memory"
	if m.SnapshotType.HasOnDisk() {
		source = "disk"
	}
	s.record("%s %d-%d", source, m.StartSeqNo, m.EndSeqNo)
}

func (s *stream) Mutation(m gocbcore.DcpMutation) {
	s.events <- event{fmt.Sprintf("%d set %s", m.SeqNo, m.Key), m.Value, m.Datatype}
}

func (s *stream) Deletion(d gocbcore.DcpDeletion) {
	s.events <- event{fmt.Sprintf("%d delete %s", d.SeqNo, d.Key), d.Value, d.Datatype}
}

func (s *stream) Expiration(e gocbcore.DcpExpiration)       { s.record("%d expire %s", e.SeqNo, e.Key) }
func (s *stream) SeqNoAdvanced(a gocbcore.DcpSeqNoAdvanced) { s.record("%d advance", a.SeqNo) }
func (s *stream) CreateScope(e gocbcore.DcpScopeCreation) {
	s.record("%d create scope %s", e.SeqNo, e.Key)
}
func (s *stream) DeleteScope(e gocbcore.DcpScopeDeletion) {
	s.record("%d drop scope %d", e.SeqNo, e.ScopeID)
}

func (s *stream) CreateCollection(e gocbcore.DcpCollectionCreation) {
	s.record("%d create %s", e.SeqNo, e.Key)
}

func (s *stream) DeleteCollection(e gocbcore.DcpCollectionDeletion) {
	s.record("%d drop %d", e.SeqNo, e.CollectionID)
}

func (s *stream) End(_ gocbcore.DcpStreamEnd, err error) { s.record("%s", ended(err)) }

func ended(err error) string { return fmt.Sprint("end: ", err) }
