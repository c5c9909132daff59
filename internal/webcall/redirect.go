package webcall

import (
	"net/http"
	"slices"
)

const maxRedirects = 30

var redirectStatuses = []int{
	http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect,
}

func redirects(answer *http.Response) bool {
	return slices.Contains(redirectStatuses, answer.StatusCode) && answer.Header.Get("Location") != ""
}

// redirect turns a hop into the next, changing the method as browsers do.
func (r *Request) redirect(answer *http.Response) error {
	next, err := r.URL.Parse(answer.Header.Get("Location"))
	if err != nil || !isWeb(next) {
		return errBadRedirect
	}
	next.RawQuery = escapeIllegal(next.RawQuery)
	r.URL = next
	status := answer.StatusCode
	if status == http.StatusSeeOther && r.Method != http.MethodHead || status < http.StatusSeeOther && r.Method == http.MethodPost {
		r.Method, r.Body, r.Header = http.MethodGet, nil, r.Header.Clone()
		r.Header.Del("Content-Type")
		r.Header.Del("Content-Encoding")
	}
	return nil
}

// harmlessHeaders keeps what another server may see. Any other header could be a credential.
func harmlessHeaders(header http.Header) http.Header {
	kept := http.Header{}
	for _, name := range []string{"Accept", "Accept-Encoding", "Accept-Language", "Content-Encoding", "Content-Type", "Range", "User-Agent"} {
		if values := header[name]; values != nil {
			kept[name] = values
		}
	}
	return kept
}
