package consumer

import (
	"encoding/json"

	"millrace/internal/holdback"
	"millrace/internal/store"
	"millrace/schema"
)

// A trial lists effects until it has reached either limit.
const maxTrialEffects, maxTrialBytes = 1000, 4 << 20

// trialEffects belongs to the goroutine of the handler.
type trialEffects struct {
	// event is nil while the script loads.
	event *schema.Change
	// before and after are around the last write.
	before, after           *schema.Change
	listed, bytes, unlisted int
}

func (tr *trial) wrote(before, after *schema.Change) {
	tr.effects.before, tr.effects.after = before, after
}

func (tr *trial) held(held holdback.Effect) {
	if held.Kind == holdback.Query {
		return // queried has more to say.
	}
	effect := describe(tr.effects.event, held)
	switch {
	case held.Dropped:
		effect.Kind = string(droppedKind)
	case held.Kind == holdback.Write:
		effect.Before, effect.After = versionOf(tr.effects.before), versionOf(tr.effects.after)
	}
	effect.Params = held.Params[:min(len(held.Params), maxListedText)]
	tr.list(effect)
}

func (tr *trial) queried(q *store.Query) {
	if tr.effects.event == nil {
		return
	}
	effect := describe(tr.effects.event, holdback.Effect{Kind: holdback.Query, Action: string(q.Service), Body: []byte(q.Text)})
	if !q.MayWrite {
		effect.Kind = "read"
	}
	// The parameters were encoded as JSON.
	var params []byte
	if len(q.Named) > 0 {
		params, _ = json.Marshal(q.Named)
	} else if len(q.Positional) > 0 {
		params, _ = json.Marshal(q.Positional)
	}
	effect.Params = string(params[:min(len(params), maxListedText)])
	tr.list(effect)
}

func (tr *trial) list(effect schema.Effect) {
	e := &tr.effects
	if e.listed >= maxTrialEffects || e.bytes >= maxTrialBytes {
		e.unlisted++
		return
	}
	e.listed++
	e.bytes += len(effect.Body) + len(effect.URL) + len(effect.Params)
	for _, version := range []*schema.ListedDocument{effect.Before, effect.After} {
		if version != nil {
			e.bytes += len(version.Body)
		}
	}
	tr.tell(schema.RehearsalNews{Effect: &effect})
}

// versionOf returns nil where there is no document.
func versionOf(change *schema.Change) *schema.ListedDocument {
	if change == nil || change.Op != schema.Mutation {
		return nil
	}
	version := &schema.ListedDocument{Size: len(change.Body), Binary: !change.JSON}
	if change.JSON {
		version.Body = string(change.Body[:min(len(change.Body), maxListedText)])
	}
	return version
}
