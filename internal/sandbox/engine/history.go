package engine

import (
	"math"
	"math/rand/v2"
	"slices"

	"millrace/internal/sandbox/wire"
)

const maxBranches = 25

// Branch is a failover log entry: the writes above Seq were made under UUID.
type Branch struct {
	UUID uint64 `json:"uuid"`
	Seq  uint64 `json:"seq"`
}

// History is a vBucket's failover log, newest first. It is replaced, never changed.
type History []Branch

// branched starts a branch at seq, and forgets those that began above it.
func (h History) branched(seq uint64) History {
	kept := slices.DeleteFunc(slices.Clone(h), func(b Branch) bool { return b.Seq > seq })
	return append(History{{1 + rand.Uint64N(math.MaxUint64), seq}}, kept[:min(len(kept), maxBranches-1)]...)
}

// BranchEnd returns the last seqno that the branch shares with the present, whose high seqno is given.
func (h History) BranchEnd(uuid, high uint64) (end uint64, known bool) {
	end = high
	for _, branch := range h {
		if branch.UUID == uuid {
			return end, true
		}
		end = branch.Seq
	}
	return 0, false
}

// RollbackError refuses a stream and names the seqno from which to ask again.
type RollbackError struct{ Seq uint64 }

func (e RollbackError) Error() string { return wire.Rollback.Error() }

// checkResume applies Couchbase's rollback rules, in its order.
func (v *vbucket) checkResume(r *StreamRequest, manifest *Manifest) error {
	if r.Start == 0 && (!r.StrictUUID || r.UUID == 0) {
		return nil
	}
	upper, known := v.History.BranchEnd(r.UUID, v.High)
	if v.purgedAbove(r.Start, r, manifest) || !known {
		return RollbackError{0}
	}
	snapStart, snapEnd := r.SnapStart, r.SnapEnd
	if r.Start == snapStart {
		snapEnd = r.Start
	}
	if snapEnd <= upper {
		return nil
	}
	if r.Start == snapEnd {
		snapStart = r.Start
	}
	return RollbackError{min(upper, snapStart)}
}

// purgedAbove reports whether a stream that stands at seq may have lost deletions that it cares about.
func (v *vbucket) purgedAbove(seq uint64, r *StreamRequest, manifest *Manifest) bool {
	if seq == 0 || seq >= v.PurgeSeq || r.IgnorePurged {
		return false
	}
	return r.Filter.Kind == AllCollections || len(v.changedCollections(seq, &r.Filter, manifest)) > 0
}

// changedCollections lists the filter's collections that changed above seq.
func (v *vbucket) changedCollections(seq uint64, filter *Filter, manifest *Manifest) (ids []uint32) {
	for id, high := range v.CollectionHigh {
		if high > seq && filter.wantsCollection(id, manifest) && manifest.Collection(id) != nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// History returns the vBucket's failover log.
func (t *Txn) History(vb uint16) History { return t.bucket.vbuckets[vb].History }

func (t *Txn) branch(vb uint16) error {
	v := &t.bucket.vbuckets[vb]
	v.History = v.History.branched(v.High)
	return t.saveVBucket(vb)
}

func (t *Txn) branchAll() error {
	for vb := range t.bucket.vbuckets {
		if err := t.branch(uint16(vb)); err != nil {
			return err
		}
	}
	return nil
}
