package querytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
)

// Flush is no row: among Reply.Rows, it sends those before it at once.
const Flush = ""

// Reply is a service's answer. The zero value is a success with no rows.
type Reply struct {
	// Status is the HTTP status; 0 means 200.
	Status int
	// Rows yields JSON texts, which are streamed. It may block.
	Rows iter.Seq[string]
	// Errors follow the rows.
	Errors []Error
	// Cut drops the connection after the rows.
	Cut bool
}

// Error is one of a reply's errors.
type Error struct {
	Code    int    `json:"code"`
	Message string `json:"msg"`
}

// Rows is a success.
func Rows(rows ...string) Reply { return Reply{Rows: slices.Values(rows)} }

// Refuse is a failure before any row.
func Refuse(status, code int, message string) Reply {
	return Reply{Status: status, Errors: []Error{{code, message}}}
}

type object = map[string]any

// members returns an object's JSON without its braces.
func members(o object) string {
	text, _ := json.Marshal(o) // Only strings and numbers go in.
	return string(text[1 : len(text)-1])
}

// frame returns the fields before the rows, the name of their array, and the fields after them.
func (r Reply) frame(request *Request, plan string) (head object, rows string, tail object) {
	if request.Service == Search {
		failures := object{}
		for _, failure := range r.Errors {
			failures[fmt.Sprint("pindex_", failure.Code)] = failure.Message
		}
		status := object{"total": len(failures) + 1, "failed": len(failures), "successful": 1, "errors": failures}
		return object{"status": status}, "hits", object{"took": 1, "facets": nil}
	}
	head = object{"requestID": "00000000-0000-0000-0000-000000000000", "clientContextID": request.Text("client_context_id")}
	if plan != "" {
		head["prepared"] = plan
	}
	tail = object{"status": "success", "metrics": object{"errorCount": len(r.Errors)}}
	if len(r.Errors) > 0 {
		tail["status"], tail["errors"] = "fatal", r.Errors
	}
	return head, "results", tail
}

func (r Reply) write(w http.ResponseWriter, request *Request, plan string) {
	send := func(text string) bool {
		_, err := io.WriteString(w, text)
		return err == nil
	}
	flush := http.NewResponseController(w).Flush
	w.Header().Set("Content-Type", "application/json")
	status := cmp.Or(r.Status, http.StatusOK)
	w.WriteHeader(status)
	head, rows, tail := r.frame(request, plan)
	if status != http.StatusOK {
		if request.Service == Search && len(r.Errors) > 0 {
			tail = object{"status": "fail", "error": r.Errors[0].Message}
		}
		send("{" + members(tail) + "}\n")
		return
	}
	send("{\n" + members(head) + ",\n\"" + rows + "\": [")
	if separator := "\n"; r.Rows != nil {
		for row := range r.Rows {
			if row == Flush {
				_ = flush() // The next write fails too.
			} else if send(separator) && send(row) {
				separator = ",\n"
			} else {
				return
			}
		}
	}
	if r.Cut {
		_ = flush()
		panic(http.ErrAbortHandler)
	}
	send("\n],\n" + members(tail) + "\n}\n")
}
