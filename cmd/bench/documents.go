package main

import (
	"fmt"
	"math/rand/v2"
)

var words = []string{"amber", "bridge", "copper", "delta", "ember", "field", "grain", "harbour", "iron", "juniper", "kiln", "lantern"}

func key(n int) []byte { return fmt.Appendf(nil, "order::%08d", n) }

// document returns the nth order, of about size bytes. One in twenty is a refund.
// The size is made up with nested items, not one long string, which any parser skips cheaply.
func document(n, size int) []byte {
	random := rand.New(rand.NewPCG(uint64(n), 0))
	word := func() string { return words[random.IntN(len(words))] }
	kind := "order"
	if n%20 == 7 {
		kind = "refund"
	}
	doc := fmt.Appendf(make([]byte, 0, size+100),
		`{"id":%d,"created":"2027-01-%02dT%02d:%02d:00Z","customer":{"id":"c%07d","tier":"%s","city":"%s %s"},"type":"%s",`+
			`"price":%d.%d,"quantity":%d,"paid":%t,"note":"%s %s %s %s","items":[`,
		n, 1+random.IntN(28), random.IntN(24), random.IntN(60), random.IntN(1e7), word(), word(), word(), kind,
		random.IntN(500), 1+random.IntN(9), 1+random.IntN(9), random.IntN(2) == 0, word(), word(), word(), word())
	for len(doc) < size-40 || doc[len(doc)-1] == '[' {
		doc = fmt.Appendf(doc, `{"sku":"%08x","name":"%s %s %s","count":%d,"cents":%d},`,
			random.Uint32(), word(), word(), word(), 1+random.IntN(20), random.IntN(1e5))
	}
	return append(doc[:len(doc)-1], "]}"...)
}
