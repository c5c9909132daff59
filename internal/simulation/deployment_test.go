package simulation

import "millrace/schema"

// deploy mirrors joinLog and createLane in internal/deployment.
func (w *world) deploy() {
	w.floor.create(w.present())
	w.restartProducer()
	// The log may have been there for another function.
	w.roundTrip()
	first := record{behind: true}
	if w.fromNow {
		w.writtenBeforeDeploy, first.behind = len(w.source.written), false
	}
	for {
		first.read = w.log.end()
		w.roundTrip()
		first.position = w.present()
		if !w.fromNow {
			first.position = schema.PositionAt(first.position.History, 0)
			break
		}
		if w.secure(first.position.History, never) == nil {
			w.writtenUntilDeployed = len(w.source.written)
			break
		}
	}
	w.tracef("deployed at %v", first.position)
	w.record.create(first)
	w.deployed = true
	w.startWorker()
}

func (w *world) present() schema.Position {
	history := w.source.history()
	w.roundTrip()
	return schema.PositionAt(history, w.source.high())
}

func never() bool { return false }
