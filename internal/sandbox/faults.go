package sandbox

import (
	"fmt"

	"github.com/couchbase/gocbcore/v10/memd"

	"millrace/internal/sandbox/kv"
)

// HoldPersistence stops the bucket's persisted seqnos, as observe-seqno reports
// them, and remembers replaced versions so that Failover can undo later writes.
// It does nothing for an unknown bucket.
func (s *Server) HoldPersistence(bucket string) { s.holdPersistence(bucket, true) }

// ReleasePersistence makes every write persisted again.
func (s *Server) ReleasePersistence(bucket string) { s.holdPersistence(bucket, false) }

func (s *Server) holdPersistence(bucket string, hold bool) {
	if b, err := s.engine.Bucket(bucket); err == nil {
		b.HoldPersistence(hold)
	}
}

// LoseMajority makes the bucket refuse durable writes as impossible. It does nothing for an unknown bucket.
func (s *Server) LoseMajority(bucket string) {
	if b, err := s.engine.Bucket(bucket); err == nil {
		b.LacksMajority.Store(true)
	}
}

// Failover undoes the vBucket's writes above keepSeq, which must all have been
// made since HoldPersistence. The vBucket gets a new vbuuid and reuses the lost
// seqnos, and its open streams end with state-changed. A keepSeq at or above
// the high seqno loses nothing and needs no hold.
func (s *Server) Failover(bucket string, vb uint16, keepSeq uint64) error {
	b, err := s.engine.Bucket(bucket)
	if err == nil {
		err = b.Failover(vb, keepSeq)
	}
	if err != nil {
		return fmt.Errorf("fail over vBucket %d: %w", vb, err)
	}
	return nil
}

// PurgeTombstones removes the bucket's persisted tombstones, whatever their age.
func (s *Server) PurgeTombstones(bucket string) error {
	b, err := s.engine.Bucket(bucket)
	if err != nil {
		return err
	}
	return b.PurgeTombstones()
}

// DCPStreams counts the bucket's open streams.
func (s *Server) DCPStreams(bucket string) int {
	b, err := s.engine.Bucket(bucket)
	if err != nil {
		return 0
	}
	return b.OpenStreams()
}

// Disconnect drops the bucket's KV and DCP connections, and each new one, until Restore. "" is every bucket.
func (s *Server) Disconnect(bucket string) { s.outages.Begin(bucket, false) }

// Hang accepts connections to the bucket but sends nothing on any, until Restore. "" is every bucket.
// Requests that were sent meanwhile are then carried out, though their clients may have given up.
func (s *Server) Hang(bucket string) { s.outages.Begin(bucket, true) }

// Restore undoes the Disconnect or Hang of that name.
func (s *Server) Restore(bucket string) { s.outages.End(bucket) }

// SilenceDCP makes the bucket's DCP connections send nothing more, without closing. New ones work.
func (s *Server) SilenceDCP(bucket string) { s.outages.SilenceDCP(bucket, 0, 1) }

// Witness has seen called with the bucket and the command's name of each KV or DCP request from now on, before it is served.
func (s *Server) Witness(seen func(bucket, command string)) { s.outages.Witness.Store(&seen) }

// Script has script choose a fault for each document request, stream request and streamed change from now on. nil ends that.
func (s *Server) Script(script kv.Script) { s.outages.Script.Store(&script) }

// EndStreams ends each of the bucket's streams with a stream-end code, also inside a snapshot. It does nothing for an unknown bucket.
func (s *Server) EndStreams(bucket string, code uint32) {
	if b, err := s.engine.Bucket(bucket); err == nil {
		b.EndStreams(memd.StreamEndStatus(code), func(uint16) bool { return true })
	}
}

// DenySystemXattrs makes the user one with data_writer and not bucket_full_access, or undoes that:
// a write to an xattr that starts with _ is denied, on the connections that are open too.
func (s *Server) DenySystemXattrs(deny bool) { s.outages.NoSystemXattrs.Store(deny) }
