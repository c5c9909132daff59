// Package simulation tests the position and write-back rules against a model of
// one vBucket, its producer, its log and one function. It holds only tests.
//
// Every decision is made by the product's own code in schema, internal/position
// and internal/guard. The model stands in for the I/O around them, and each of its
// files names the code that it mirrors: a change to the order of steps there
// belongs here too.
//
// A run is single-threaded and follows from its seed alone:
//
//	go test ./internal/simulation -seeds 200000
//	go test ./internal/simulation -run TestSeeds/failovers -first-seed 1234 -seeds 1
package simulation
