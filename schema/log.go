package schema

import "time"

// DefaultLanes is the number of lanes in a new log.
const DefaultLanes = 16

// Log describes the change log of one source keyspace. It never changes, except that a missing Identity is filled in.
type Log struct {
	ID         string   `json:"id"`
	Source     Keyspace `json:"source"`
	Lanes      int      `json:"lanes"`
	Partitions int      `json:"partitions"`
	// Identity is that of the source whose changes the log holds.
	Identity string `json:"identity,omitempty"`
	// Successor means that the log was made while the keyspace still had one of another identity.
	Successor bool `json:"successor,omitempty"`
	Traits
}

// LaneOf returns the lane that carries a partition.
func (l Log) LaneOf(partition uint16) int { return int(partition) % l.Lanes }

// SlotOf returns a partition's index among those of its lane.
func (l Log) SlotOf(partition uint16) int { return int(partition) / l.Lanes }

// PartitionsOf lists a lane's partitions by slot.
func (l Log) PartitionsOf(lane int) []uint16 {
	var partitions []uint16
	for partition := lane; partition < l.Partitions; partition += l.Lanes {
		partitions = append(partitions, uint16(partition))
	}
	return partitions
}

// LogRecord tracks who uses a log. Its catalog key is made from the source.
type LogRecord struct {
	Log
	// Ready is set once the streams and floors exist.
	Ready bool `json:"ready"`
	// Deployments read the log. Once the list is empty nobody may join: the log is being deleted.
	Deployments []string `json:"deployments"`
}

// Floor holds, by slot, a position up to which a lane keeps no frames: where the
// log began, or where it stood when the partition's last frame was trimmed.
// It is stored before the trim.
type Floor []Position

// Place is a message in a stream. JetStream can reuse a sequence number after a
// power cut, so the time is kept to tell two such messages apart.
type Place struct {
	Seq  uint64 `json:"seq"`
	Time int64  `json:"time"`
}

// Warning tells of history that is gone for good. Its catalog key is the id of a
// log or a deployment, and the kind of loss.
type Warning struct {
	Time time.Time `json:"time"`
	Text string    `json:"text"`
	// Count is kept for a loss that can recur, with the seqno of the last.
	Count int    `json:"count,omitempty"`
	Seq   uint64 `json:"seq,omitempty"`
}

// CheckpointSubject is the NATS subject on which an empty message asks a
// deployment's idle lanes to checkpoint now.
func CheckpointSubject(deployment string) string { return "millrace.checkpoint." + deployment }
