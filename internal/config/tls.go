package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"millrace/internal/certs"
)

func checkCAFile(key, path string) error {
	if path == "" {
		return nil
	}
	if _, err := certs.Roots(path); err != nil {
		return fmt.Errorf("%s: %w", key, err)
	}
	return nil
}

func (n nats) checkTLS() error {
	if n.Given() {
		if _, err := n.Load(); err != nil {
			return fmt.Errorf("nats: %w", err)
		}
	}
	return checkCAFile("nats.ca_file", n.CAFile)
}

// checkOptions refuses what gocbcore would pass over, or wait on in vain.
func (c cluster) checkOptions() error {
	_, query, _ := strings.Cut(c.URL, "?")
	options, err := url.ParseQuery(query)
	switch {
	case err != nil:
		return errors.New("url's options must be like ?network=external")
	case !slices.Contains([]string{"", "auto", "default", "external"}, options.Get("network")):
		return errors.New("url's network must be auto, default or external")
	case options.Has("ssl"):
		return errors.New("url cannot have the option ssl: couchbases:// always verifies the cluster's certificate, against ca_file if that is given")
	case c.CAFile != "" && options.Has("ca_cert_path"):
		return errors.New("give ca_file or url's ca_cert_path, not both")
	case (c.CAFile != "" || options.Has("ca_cert_path")) && !strings.HasPrefix(c.URL, "couchbases://"):
		return errors.New("a CA file needs a url that starts with couchbases://: couchbase:// has no TLS")
	}
	return checkCAFile("ca_file", c.CAFile)
}

// verifying has the server's certificate checked if an authority is named. By PostgreSQL's
// own default, a connection checks nothing and may go on without TLS.
func (c connection) verifying(address *url.URL) error {
	options := address.Query()
	var added []string
	add := func(key, value string) {
		added = append(added, key+"="+strings.ReplaceAll(url.QueryEscape(value), "+", "%20"))
	}
	if c.CAFile != "" {
		if options.Has("sslrootcert") {
			return errors.New("give ca_file or url's sslrootcert, not both")
		}
		if mode := options.Get("sslmode"); slices.Contains([]string{"disable", "allow", "prefer"}, mode) {
			return fmt.Errorf("with sslmode=%s, ca_file would check nothing: leave sslmode out", mode)
		}
		add("sslrootcert", c.CAFile)
	}
	if (c.CAFile != "" || options.Has("sslrootcert")) && !options.Has("sslmode") {
		add("sslmode", "verify-full")
	}
	if added != nil {
		address.RawQuery = strings.TrimPrefix(address.RawQuery+"&"+strings.Join(added, "&"), "&")
	}
	return checkCAFile("ca_file", c.CAFile)
}
