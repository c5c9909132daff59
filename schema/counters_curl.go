package schema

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
