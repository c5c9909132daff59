package script

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/dop251/goja"

	"millrace/internal/script/document"
	"millrace/internal/script/jsonscan"
	"millrace/internal/webcall"
)

func (e *engine) newWebResponse(response *webcall.Response) goja.Value {
	object, body := e.vm.NewObject(), e.decodeWebBody(response)
	if e.oldLanguage() {
		// Old handlers compare with the space and line ending that Couchbase leaves on a value.
		for name, values := range response.Header {
			response.Header[name] = []string{" " + strings.Join(values, ", ") + "\r\n"}
		}
	}
	document.Define(object, "status", e.vm.ToValue(response.Status))
	document.Define(object, "headers", e.vm.NewDynamicObject(&headerView{e.vm, response.Header}))
	document.Define(object, "body", body)
	return object
}

func (e *engine) decodeWebBody(response *webcall.Response) goja.Value {
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	switch body := response.Body; {
	case len(body) == 0:
		return goja.Null()
	case mediaType == jsonType:
		value, err := e.decodeBody(body, true)
		if err != nil {
			e.throwCurl(fmt.Sprintf("The response, with status %d, says that it is JSON but is %v", response.Status, err))
		}
		return value
	case mediaType == formType:
		return e.decodeForm(jsonscan.Borrow(body))
	case strings.HasPrefix(mediaType, "text/"):
		return e.vm.ToValue(jsonscan.Borrow(body))
	default:
		return e.vm.ToValue(e.vm.NewArrayBuffer(body))
	}
}

// decodeForm gives a string for text that is not pairs.
func (e *engine) decodeForm(text string) goja.Value {
	form := e.vm.NewObject()
	for pair := range strings.SplitSeq(strings.TrimSuffix(text, "&"), "&") {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return e.vm.ToValue(webcall.Unescape(text))
		}
		document.Define(form, webcall.Unescape(name), e.vm.ToValue(webcall.Unescape(strings.ReplaceAll(value, "+", " "))))
	}
	return form
}

// headerView is a goja.DynamicObject that finds a header in any case. Handlers
// spell names as their server does, which net/http does not keep.
type headerView struct {
	vm     *goja.Runtime
	header http.Header
}

func (h *headerView) Get(name string) goja.Value {
	values := h.header.Values(name)
	if values == nil {
		return nil
	}
	return h.vm.ToValue(strings.Join(values, ", "))
}

func (h *headerView) Set(name string, value goja.Value) bool {
	if h.header == nil {
		h.header = http.Header{}
	}
	h.header.Set(name, value.String())
	return true
}

func (h *headerView) Delete(name string) bool {
	h.header.Del(name)
	return true
}

func (h *headerView) Has(name string) bool { return h.header.Values(name) != nil }
func (h *headerView) Keys() []string       { return slices.Sorted(maps.Keys(h.header)) }
