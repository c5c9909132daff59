package faulttest

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"millrace/internal/tasks"
	"millrace/schema"
)

// waitEvery leaves most checkpoints to be made unasked.
const waitEvery = 2 * time.Second

// Write is the application. It makes about rate writes a second, one at a time, until ctx ends.
func (t *Trial) Write(ctx context.Context, seed uint64, rate int) error {
	random := rand.New(rand.NewPCG(seed, 1))
	tick := time.NewTicker(time.Second / time.Duration(rate))
	defer tick.Stop()
	for n := 0; ctx.Err() == nil; n++ {
		key, doc, remove := nextWrite(random, n)
		if err := t.write(context.WithoutCancel(ctx), key, doc, remove); err != nil {
			return fmt.Errorf("write %s: %w", key, err)
		}
		<-tick.C
	}
	return nil
}

// nextWrite moves on to new keys all the time, so that a later write seldom hides a skipped one.
func nextWrite(random *rand.Rand, n int) (key string, doc Document, remove bool) {
	kind := []string{mirrored, mirrored, enriched, timed}[random.IntN(4)]
	if random.IntN(5) == 0 {
		key, doc.Slow = fmt.Sprint(kind, "-hot", random.IntN(2)), random.IntN(40)
	} else if key = fmt.Sprint(kind, n/8+random.IntN(12)); random.IntN(25) == 0 {
		doc.Slow = random.IntN(1500)
	}
	doc.Fail = kind == mirrored && random.IntN(20) == 0
	if kind == timed {
		doc.Delay = 1 + random.IntN(1+random.IntN(2500))
	}
	return key, doc, random.IntN(4) == 0
}

func (t *Trial) write(ctx context.Context, key string, doc Document, remove bool) error {
	t.writing.Lock()
	defer t.writing.Unlock()
	found, err := t.read(ctx, t.src, key)
	if err != nil {
		return err
	}
	w := Write{Span: Span{Began: now()}, Found: found.Version, Delete: remove && found.Version != 0}
	var body []byte
	if !w.Delete {
		w.Document = doc
	}
	t.with(func(h *History) { w.Version = len(h.story(key).Writes) + 1 })
	if !w.Delete {
		body, _ = json.Marshal(w.Document) // It has only numbers and booleans.
	}
	w.CAS, err = t.Source.Write(ctx, t.src, key, body)
	w.Ended = now()
	t.with(func(h *History) { h.Keys[key].Writes = append(h.Keys[key].Writes, w) })
	return err
}

func (t *Trial) read(ctx context.Context, keyspace schema.Keyspace, key string) (doc Document, err error) {
	body, err := t.Source.Read(ctx, keyspace, key)
	if body != nil {
		err = json.Unmarshal(body, &doc)
	}
	return doc, err
}

// keepWaiting tells the checker what each function has confirmed, until ctx ends.
func (t *Trial) keepWaiting(ctx context.Context, function string) {
	for tasks.Sleep(ctx, waitEvery) == nil {
		_ = t.wait(ctx, function) // Faults make it fail.
	}
}

func (t *Trial) wait(ctx context.Context, function string) error {
	began := now()
	if err := t.Client.Wait(ctx, function); err != nil {
		return err
	}
	t.with(func(h *History) {
		// One that began before another and ended after it tells nothing new.
		if waits := h.Waits[function]; len(waits) == 0 || waits[len(waits)-1].Began <= began {
			h.Waits[function] = append(waits, Span{began, now()})
		}
	})
	return nil
}
