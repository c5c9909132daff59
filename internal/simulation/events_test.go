package simulation

import "millrace/schema"

// These are the things that happen to a world from outside, between its steps.

func (w *world) edit(key string, mark *schema.Mark) {
	content := body{edit: byte(len(w.source.written))}
	w.tracef("the application writes %v", w.source.write(byApplication, key, content.bytes(), mark))
}

// put writes each key in turn.
func (w *world) put(keys ...string) {
	for _, key := range keys {
		w.edit(key, nil)
	}
}

func (w *world) remove(key string) {
	if w.source.live(key) != nil {
		w.tracef("the application writes %v", w.source.write(byApplication, key, nil, nil))
	}
}

func (w *world) writeOtherCollection() {
	w.tracef("another collection takes seqno %d", w.source.write(byOtherCollection, "", nil, nil).Seq)
}

func (w *world) publishOtherPartition() {
	w.tracef("log message %d: another partition", w.log.append(message{}))
}

func (w *world) failOver(keep uint64) {
	w.rewinds++
	if keep < w.source.replicated {
		w.disasters, w.writtenUntilDisaster = w.disasters+1, len(w.source.written)
	}
	w.source.failOver(keep)
	w.tracef("FAILOVER keeps %d: %v", keep, w.source.failovers)
}

func (w *world) dropStreams() {
	w.tracef("DCP streams drop")
	w.drops++
	w.breaks++
}

func (w *world) restartProducer() {
	w.kill(w.producer)
	w.kill(w.trimmer)
	w.live, w.producer = nil, w.start(streaming, w.produce)
}

func (w *world) crashProducer() {
	if w.producer != nil {
		w.tracef("the producer crashes")
		w.breaks++
		w.restartProducer()
	}
}

func (w *world) sendQuietAdvance() {
	if w.live != nil {
		w.live.sendAdvance()
	}
}

func (w *world) startTrim(upTo uint64, full bool) {
	if w.live != nil && (w.trimmer == nil || w.trimmer.ended) {
		w.trimmer = w.start(trimming, func() { w.trim(upTo, full) })
	}
}

// trimOld drops frames that are checkpointed and past the replay window, so long since synced.
func (w *world) trimOld() {
	read := w.record.get().read
	upTo := w.between(0, min(w.log.synced, read.Seq))
	// A power cut can give the place's sequence number to a later message.
	if upTo > w.log.trimmed && w.log.at(upTo).place.Time <= read.Time {
		w.startTrim(upTo, false)
	}
}

// trimFull keeps at least the lane's last message.
func (w *world) trimFull() {
	if w.log.last() > 0 {
		w.breaks++
		w.startTrim(w.between(0, w.log.last()-1), true)
	}
}

// emptyLog lets the producer run ahead, until other partitions have pushed out all of this one's frames.
func (w *world) emptyLog() {
	producer := only(streaming, publishing, trimming)
	w.runToRest(producer)
	w.publishOtherPartition()
	w.breaks++
	w.startTrim(w.log.last()-1, true)
	w.runToRest(producer)
}

func (w *world) erase(removed []message) {
	for _, m := range removed {
		if m.frame != nil {
			for _, change := range m.frame.Changes {
				w.source.byCAS(change.CAS).erased = true
			}
		}
	}
}

func (w *world) syncBroker() {
	w.log.synced = w.log.last()
	w.floor.sync()
	w.record.sync()
}

// cutPower keeps the log up to a message, and any part of what else the broker had not synced.
// The worker lives on unless it is crashed too.
func (w *world) cutPower(keep uint64) {
	if w.producer == nil {
		return
	}
	w.rewinds++
	w.erase(w.log.cut(keep))
	w.floor.cut(w)
	w.record.cut(w)
	if w.queue != nil {
		w.erase(w.queue.cut(w.between(0, w.queue.last())))
	}
	w.syncBroker()
	w.tracef("POWER CUT keeps message %d, floor %v, checkpoint %v", w.log.last(), w.floor.get(), w.record.get())
	w.restartProducer()
	if w.lane != nil {
		w.lane.reconnected = true
	}
}

// startWorker does nothing while one runs.
func (w *world) startWorker() {
	if w.deployed && (w.worker == nil || w.worker.ended) {
		w.tracef("a worker starts")
		w.lane = &lane{world: w}
		w.worker = w.start(reading, w.lane.hold)
	}
}

func (w *world) crashWorker() {
	if w.worker != nil && !w.worker.ended {
		w.tracef("CRASH of the worker")
		w.rewinds++
		w.kill(w.worker)
	}
}

func (w *world) pause() {
	if w.lane != nil {
		w.lane.pausing = true
	}
}
