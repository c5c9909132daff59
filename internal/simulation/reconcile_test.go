package simulation

import (
	"slices"

	"millrace/internal/guard"
	"millrace/internal/position"
	"millrace/schema"
)

// reconcile mirrors consumer/reconcile.go.
func (l *lane) reconcile(interrupted func() bool) (schema.FailoverLog, error) {
	l.roundTrip()
	log := l.source.failovers
	failedOver := log.Current() != l.now.position.History
	if !l.doubtKnown || failedOver {
		l.roundTrip()
		l.doubtBelow, l.doubtKnown = l.source.high(), true
	}
	if !failedOver {
		return log, nil
	}
	start, rewound := position.Reconcile(l.stored.position, log)
	next := l.now
	next.position, next.read = start, l.stored.read
	next.behind = next.behind || l.stored.behind || l.stored.catchUp.id != 0 || rewound
	l.tracef("reconcile to %v, rewound: %t", start, rewound)
	if rewound {
		l.warnedOfRewind()
	}
	if err := l.repair(l.lostKeys(log, rewound), start, interrupted); err != nil {
		return nil, err
	}
	l.now = next
	return log, nil
}

func (l *lane) lostKeys(log schema.FailoverLog, rewound bool) (keys []string) {
	collect := func(frame *schema.Frame) {
		for _, change := range position.Lost(frame, log) {
			if key := string(change.Key); !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	after := l.stored.read
	if rewound {
		after = schema.Place{}
	}
	l.roundTrip()
	l.log.scan(after, collect)
	if l.queue != nil {
		l.queue.scan(schema.Place{}, collect)
	}
	return keys
}

func (l *lane) repair(keys []string, at schema.Position, interrupted func() bool) error {
	w := l.newWindow(at, schema.Place{})
	for _, key := range keys {
		l.roundTrip()
		current := &schema.Change{Op: schema.Deletion, Key: []byte(key)}
		if v := l.source.current(key); v != nil {
			*current = v.Change
		}
		if origin, run := guard.AdmitRepair(instance, current, at); run {
			w.admit(schema.Place{}, &frameWork{tasks: []*task{{change: current, origin: origin, repair: true}}})
		}
	}
	err := w.runOut(interrupted)
	w.stop()
	return err
}
