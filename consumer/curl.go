package consumer

import (
	"context"
	"errors"
	"net/http"

	"millrace/internal/webcall"
	"millrace/schema"
)

var errCurlDisabled = &webcall.Error{Message: "curl is turned off by the server setting enable_curl"}

// webState is parallel to the function's URL bindings.
type webState []*webcall.Client

func (w *worker) loadWeb() error {
	maxBytes := w.function.Settings.Int("curl_max_allowed_resp_size") << 20
	for _, binding := range w.function.Config.URLs {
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
		response, err = inv.web[binding].Do(ctx, request)
		inv.countCurl(response, err)
		return err
	})
	return response, err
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
