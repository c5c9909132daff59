package position

import "millrace/schema"

// Reconcile returns where a function starts again after a failover, given its
// stored checkpoint. Whatever it did past the checkpoint may rest on lost changes.
//
// A checkpoint is stored only once the source has replicated it, so it is rewound
// only if the source lost even that. It then goes back to the start of its
// snapshot, whose lost end may have hidden versions that survive.
func Reconcile(checkpoint schema.Position, log schema.FailoverLog) (start schema.Position, rewound bool) {
	if log.Keeps(checkpoint) {
		checkpoint.History = log.Current()
		return checkpoint, false
	}
	kept, _ := log.Kept(checkpoint.History)
	return schema.PositionAt(log.Current(), min(kept, checkpoint.SnapStart)), true
}

// Lost returns the frame's changes that a failover undid.
func Lost(frame *schema.Frame, log schema.FailoverLog) []schema.Change {
	kept, _ := log.Kept(frame.To.History)
	for i := range frame.Changes {
		if frame.Changes[i].Seq > kept {
			return frame.Changes[i:]
		}
	}
	return nil
}
