package schema

// Counter is one of a function's statistics, named as in Couchbase where it has one.
type Counter string

// The counters. Each counts from the deploy and survives pauses and restarts.
const (
	UpdateSuccess       Counter = "on_update_success"
	UpdateFailure       Counter = "on_update_failure"
	DeleteSuccess       Counter = "on_delete_success"
	DeleteFailure       Counter = "on_delete_failure"
	MutationsSent       Counter = "dcp_mutation_sent_to_worker"
	DeletionsSent       Counter = "dcp_deletion_sent_to_worker"
	ExpiriesSent        Counter = "dcp_expiry_sent_to_worker"
	MutationsSuppressed Counter = "dcp_mutation_suppressed_counter"
	DeletionsSuppressed Counter = "dcp_deletion_suppressed_counter"
	NoHandler           Counter = "no_op_counter"
	Timeouts            Counter = "timeout_count"
	BucketOpFailures    Counter = "bucket_op_exception_count"
	CacheMisses         Counter = "bucket_op_cache_miss_count"
	CASMismatches       Counter = "bkt_ops_cas_mismatch_count"
	QueryFailures       Counter = "n1ql_op_exception_count"
	AnalyticsFailures   Counter = "analytics_op_exception_count"
	SearchFailures      Counter = "search_op_exception_count"
	CurlSuccesses       Counter = "curl_success_count"
	CurlFailures        Counter = "curl_failure_count"
	CurlNon200          Counter = "curl_non_200_response"
	CurlTimeouts        Counter = "curl_timeout_count"
	CurlTooLarge        Counter = "curl_max_resp_size_exceeded"
	CursorFailures      Counter = "dcp_mutation_checkpoint_failure"
	// Replaced counts versions skipped because a newer one was already waiting.
	Replaced Counter = "replaced_counter"
	// GuardDropped counts write-backs dropped because the document had moved on.
	GuardDropped Counter = "guard_dropped_counter"
	DeadLetters  Counter = "dead_letter_counter"
	// Retries counts the attempts that retry_count has added.
	Retries Counter = "retry_counter"
)

// Counters holds the non-zero counters.
type Counters map[Counter]uint64

// Add adds other's counts to c.
func (c Counters) Add(other Counters) {
	for name, count := range other {
		c[name] += count
	}
}

// The calls of curl by method, whatever their outcome.
const (
	CurlGets    Counter = "curl_get"
	CurlPosts   Counter = "curl_post"
	CurlPuts    Counter = "curl_put"
	CurlPatches Counter = "curl_patch"
	CurlDeletes Counter = "curl_delete"
	CurlHeads   Counter = "curl_head"
)

// CurlCalls has the counter of each method that curl knows.
var CurlCalls = map[string]Counter{
	"GET": CurlGets, "POST": CurlPosts, "PUT": CurlPuts, "PATCH": CurlPatches, "DELETE": CurlDeletes, "HEAD": CurlHeads,
}
