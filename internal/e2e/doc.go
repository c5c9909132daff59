// Package e2e tests the whole pipeline: the sandbox through gocbcore, embedded
// JetStream, and real worker processes.
package e2e
