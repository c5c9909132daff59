package consumer

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"millrace/internal/webcall"
	"millrace/schema"
)

var errCurlDisabled = &webcall.Error{Message: "curl is turned off by the server setting enable_curl"}

// webState is parallel to the function's URL bindings.
type webState []interface {
	Do(context.Context, *webcall.Request) (*webcall.Response, error)
}

func (w *worker) loadWeb() error {
	maxBytes := w.function.Settings.Int("curl_max_allowed_resp_size") << 20
	for _, binding := range w.function.Config.URLs {
		if world := w.isolation.world; world != nil {
			w.web = append(w.web, offlineWeb{world})
			continue
		}
		client, err := webcall.NewClient(binding, maxBytes)
		if err != nil {
			return err
		}
		w.web = append(w.web, client)
	}
	return nil
}

// Curl implements script.WebHost.
func (inv *invocation) Curl(ctx context.Context, binding int, request *webcall.Request) (response *webcall.Response, err error) {
	if inv.server.CurlDisabled() {
		inv.count(schema.CurlFailures)
		return nil, errCurlDisabled
	}
	err = inv.callOut(func() error {
		inv.count(schema.CurlCalls[request.Method])
		began := inv.beat.now()
		response, err = inv.web[binding].Do(ctx, request)
		inv.beat.timed.note(&inv.beat.timed.Curl, inv.beat.now()-began)
		inv.countCurl(response, err)
		if inv.failsOnCurl() && ctx.Err() == nil {
			err = cmp.Or(curlFailureOf(inv.function.Config.URLs[binding].Alias, response, err), err)
		}
		return err
	})
	return response, err
}

// failsOnCurl is false outside an event's handler, where nothing would be retried.
func (inv *invocation) failsOnCurl() bool { return inv.task != nil && inv.policy().failOnCurl }

// curlFailure ends an invocation. It wraps no *webcall.Error, so no handler can catch it.
type curlFailure struct {
	binding, cause string
	// retryAfter is 0 unless the server asked for a wait.
	retryAfter time.Duration
}

func (f *curlFailure) Error() string { return "CurlError: binding " + f.binding + ": " + f.cause }

// curlFailureOf returns nil unless another attempt may fare better.
func curlFailureOf(binding string, response *webcall.Response, err error) error {
	if failure, failed := errors.AsType[*webcall.Error](err); failed && !failure.TooLarge {
		return &curlFailure{binding: binding, cause: failure.Message}
	}
	if err != nil || response.Status != http.StatusTooManyRequests && response.Status/100 != 5 {
		return nil
	}
	return &curlFailure{binding, "the server answered " + strconv.Itoa(response.Status), retryAfter(response.Header.Get("Retry-After"))}
}

// retryAfter reads a number of seconds, or a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return time.Until(at)
	}
	return 0
}

func (inv *invocation) countCurl(response *webcall.Response, err error) {
	failure, failed := errors.AsType[*webcall.Error](err)
	if !failed {
		inv.count(schema.CurlSuccesses)
		if response.Status != http.StatusOK {
			inv.count(schema.CurlNon200)
		}
		return
	}
	inv.count(schema.CurlFailures)
	if failure.TimedOut {
		inv.count(schema.CurlTimeouts)
	}
	if failure.TooLarge {
		inv.count(schema.CurlTooLarge)
	}
}
