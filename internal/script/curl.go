package script

import (
	"context"
	"errors"
	"net/http"
	"net/http/cookiejar"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/webcall"
)

// WebHost makes the calls of curl.
type WebHost interface {
	// Curl calls through the function's URL binding of that index. A *webcall.Error is catchable.
	Curl(ctx context.Context, binding int, request *webcall.Request) (*webcall.Response, error)
}

// webState finds a binding by its object, which is empty so that no script can read a secret from it.
type webState map[*goja.Object]*urlBinding

type urlBinding struct {
	index    int
	endpoint webcall.Endpoint
	// cookies belong to one engine, so that concurrent invocations cannot swap sessions.
	cookies http.CookieJar
}

func (e *engine) installCurl() {
	e.installGlobal("curl", e.curl)
	e.web = webState{}
	for i, config := range e.program.function.Config.URLs {
		endpoint, err := webcall.NewEndpoint(config.URL)
		document.Must(err)
		binding, object := &urlBinding{index: i, endpoint: endpoint}, e.vm.NewObject()
		if config.AllowCookies {
			binding.cookies, err = cookiejar.New(nil)
			document.Must(err)
		}
		e.web[object] = binding
		document.Must(e.vm.Set(config.Alias, object))
	}
}

func (e *engine) curl(call goja.FunctionCall) goja.Value {
	object, _ := call.Argument(1).(*goja.Object)
	binding := e.web[object]
	if binding == nil {
		e.throwCurl("The second argument of curl(method, binding[, request]) must be the alias of a URL binding")
	}
	request := e.newWebRequest(call.Argument(0), binding, call.Argument(2))
	response, err := e.host.Curl(e.watch.context(), binding.index, request)
	e.checkCurl(err)
	return e.newWebResponse(response)
}

// oldLanguage reports whether the function asks for a language_compatibility before 7.2.0.
func (e *engine) oldLanguage() bool {
	return e.program.function.Settings.Text("language_compatibility") < "7.2.0"
}

func (e *engine) checkCurl(err error) {
	if failure, ok := errors.AsType[*webcall.Error](err); ok {
		e.throwCurl(failure.Message)
	}
	e.check(err)
}

func (e *engine) throwCurl(message string) { panic(e.newError(curlError, message)) }
