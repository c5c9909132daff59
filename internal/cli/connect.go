package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"millrace/internal/api/wire"
	"millrace/internal/certs"
	"millrace/internal/client"
	"millrace/internal/datadir"
)

const (
	defaultListen = "127.0.0.1:8096"
	// transitionTimeout outlasts a pause that has to wait for a handler's default timeout.
	transitionTimeout = 2 * time.Minute
)

type remoteAction func(ctx context.Context, server *client.Client, args []string) error

// remote returns a command that talks to a server.
func (a *app) remote(usage, short string, run remoteAction) *cobra.Command {
	return leaf(usage, short, func(ctx context.Context, args []string) error {
		server, err := a.connect()
		if err != nil {
			return err
		}
		server.OnStall = func(function, problem string) { a.notef("%s is held up: %s\n", function, problem) }
		server.OnWarning = func(function, warning string) { a.notef("Warning: %s: %s\n", function, warning) }
		return run(ctx, server, args)
	})
}

func (a *app) connect() (*client.Client, error) {
	address, err := a.address()
	if err != nil {
		return nil, err
	}
	server := client.New(address.URL, cmp.Or(a.Getenv("MILLRACE_USER"), wire.User), cmp.Or(a.Getenv("MILLRACE_PASSWORD"), address.Password))
	// Only a dev comes with its password, and it has no TLS.
	if a.authority() == "" || address.Password != "" {
		return server, nil
	}
	if !strings.HasPrefix(address.URL, "https://") {
		return nil, errors.New("a CA file is given, but MILLRACE_URL does not start with https://, so the password would go unencrypted")
	}
	roots, err := certs.Roots(a.authority())
	if err != nil {
		return nil, fmt.Errorf("the CA file: %w", err)
	}
	server.Trust(roots)
	return server, nil
}

func (a *app) authority() string { return cmp.Or(a.caFile, a.Getenv("MILLRACE_CA_FILE")) }

// waiting returns a remote command with a --timeout.
func (a *app) waiting(usage, short string, timeout time.Duration, run remoteAction) *cobra.Command {
	command := a.remote(usage, short, func(ctx context.Context, server *client.Client, args []string) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %v (--timeout)", timeout))
			defer cancel()
		}
		return run(ctx, server, args)
	})
	command.Flags().DurationVar(&timeout, "timeout", timeout, "how long to wait; 0 means for ever")
	return command
}

// address prefers --dir, then MILLRACE_URL, then a dev in this folder. A dev's
// password is only ever sent to that dev.
func (a *app) address() (datadir.Address, error) {
	local, err := datadir.Find(a.dir)
	given := strings.TrimRight(a.Getenv("MILLRACE_URL"), "/")
	switch {
	case a.dir != "" || (err == nil && (given == "" || given == local.URL)):
		return local, err
	case given != "":
		if parsed, err := url.Parse(given); err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
			return datadir.Address{}, errors.New("MILLRACE_URL must be like http://" + defaultListen)
		}
		return datadir.Address{URL: given}, nil
	case errors.Is(err, datadir.ErrNotRunning) && a.Getenv("MILLRACE_PASSWORD") != "":
		return datadir.Address{URL: "http://" + defaultListen}, nil
	}
	return local, err
}
