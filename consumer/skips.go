package consumer

import (
	"bytes"

	"millrace/schema"
)

// skips says which of other products' documents a function is spared.
type skips struct{ transactions, syncGateway bool }

func skipsOf(settings schema.Settings) skips {
	return skips{transactions: !settings.Bool("allow_transaction_mutations"), syncGateway: !settings.Bool("allow_sync_documents")}
}

func (s skips) include(change *schema.Change) bool {
	// A table has only the application's rows.
	if change.Op == schema.Firing || change.Ordinal != 0 {
		return false
	}
	// A source with wildcards can take in a metadata keyspace.
	if bytes.HasPrefix(change.Key, []byte(schema.TimerPrefix)) {
		return true
	}
	if bytes.HasPrefix(change.Key, []byte("_txn:")) {
		return s.transactions && change.Op == schema.Mutation && !change.JSON && len(change.Xattrs) > 0
	}
	return s.syncGateway && bytes.HasPrefix(change.Key, []byte("_sync:")) && !bytes.HasPrefix(change.Key, []byte("_sync:att"))
}
