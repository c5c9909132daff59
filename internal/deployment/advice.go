package deployment

import "millrace/schema"

const (
	adviceStorage  = "free some space; millrace storage shows what uses it"
	adviceNATS     = "check the NATS server and the network; millrace reconnects by itself"
	adviceService  = "start millrace's services again; their output says why they stopped"
	adviceGivenUp  = "mend the function, then deploy or resume it; saving or deleting it clears this"
	adviceFatal    = "pause the function, mend it, and resume it"
	adviceDying    = "see the function's log and the server's output; memory_limit or the machine's memory may be too low"
	adviceRestart  = "see the server's output; a pause and a resume, or a restart of millrace, starts a new worker and loses nothing"
	adviceOverdue  = "time spent waiting for a store does not count towards the timeout: check its bindings' stores"
	adviceProducer = "see the server's output; a restart of millrace reconnects the producer and loses nothing"
	adviceBackfill = "a large or busy bucket can take minutes to begin; if it lasts, check the source's DCP backfills"
	adviceLetters  = "see millrace dead-letters list; mend the cause, then retry or drop them"
	adviceResume   = "resume the function, and the replay goes on"
	adviceCatchUp  = "millrace function replay with --catch-up runs every document's current version"
)

var adviceByKind = map[schema.TroubleKind]string{
	"":                      "it is being retried; see the server's output",
	schema.StoreUnreachable: "check that the store is up and reachable, and that the keyspace exists; events wait, and go on by themselves",
	schema.KeyspaceMissing:  "create the keyspace again, or undeploy the function",
	schema.SignInRefused:    "check the store's user and password in the config, and that the bucket exists and the user may use it",
	schema.RoleMissing:      "grant the role in Couchbase; events wait, and go on by themselves",
	schema.NotReplicated:    "check the source's replicas and disks; live events carry on meanwhile, but a crash would repeat them",
	schema.CommitUnseen:     "bring the standby back, or take it out of the setting; events wait, and go on by themselves",
	schema.DeadLettersFull:  adviceLetters,
	schema.JetStreamFailing: "check the NATS server's output, disk and limits",
}
