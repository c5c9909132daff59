package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"regexp"
	"strconv"

	"millrace/internal/certs"
	"millrace/internal/storage"
)

type limits struct {
	ReplayWindow  *string `yaml:"replay_window"`
	MaxLogSize    *string `yaml:"max_log_size"`
	Budget        *string `yaml:"budget"`
	EncryptionKey `yaml:",inline"`
}

func (l limits) resolve() (resolved storage.Limits, err error) {
	err = errors.Join(setting("storage.replay_window", l.ReplayWindow, resolved.SetWindow),
		setting("storage.max_log_size", l.MaxLogSize, resolved.SetLogSize), setting("storage.budget", l.Budget, resolved.SetBudget))
	return resolved, err
}

// setting reads a value that is no secret, if it is given.
func setting(key string, text *string, set func(string) error) error {
	if text == nil {
		return nil
	}
	if err := set(*text); err != nil {
		return fmt.Errorf("%s is %q, but %w", key, *text, err)
	}
	return nil
}

type api struct {
	Listen       string   `yaml:"listen"`
	KVListen     string   `yaml:"kv_listen"`
	AllowedHosts []string `yaml:"allowed_hosts"`
	certs.Pair   `yaml:",inline"`
	Password     `yaml:",inline"`
}

// ErrNoPassword is a config that gives the user admin none.
var ErrNoPassword = errors.New("the REST API has no password: set api.password_file in the config, or MILLRACE_API_PASSWORD")

// API is the REST API's settings.
type API struct {
	Listen string
	// KVListen, unless empty, is where Couchbase's SDKs can ask for the API's port.
	KVListen string
	// AllowedHosts are names, or patterns such as *.example.com.
	AllowedHosts []string
	// Certificate, if it is given, puts both ports behind TLS.
	Certificate certs.Pair
	// Password is read only by a process that serves the API, so that no other needs its file.
	Password func() (string, error)
}

func (a api) resolve(getenv func(string) string) (API, error) {
	return API{a.Listen, a.KVListen, a.AllowedHosts, a.Pair, func() (string, error) {
		password, err := a.Read("password", getenv)
		if err != nil {
			return "", fmt.Errorf("api: %w", err)
		}
		if password = cmp.Or(password, getenv("MILLRACE_PASSWORD")); password == "" {
			return "", ErrNoPassword
		}
		return password, nil
	}}, errors.Join(checkListen("api.listen", a.Listen), checkListen("api.kv_listen", a.KVListen), checkHosts(a.AllowedHosts))
}

var hostPattern = regexp.MustCompile(`^(\*|(\*\.)?[\w-]+(\.[\w-]+)*)$`)

func checkHosts(hosts []string) error {
	for i, host := range hosts {
		if !hostPattern.MatchString(host) {
			return fmt.Errorf("api.allowed_hosts[%d] must be a name with no scheme or port, such as millrace.example.com or *.example.com", i)
		}
	}
	return nil
}

// Health says where a process answers for itself.
type Health struct {
	Listen string `yaml:"listen"`
}

func checkListen(key, address string) error {
	if address == "" {
		return nil
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%s is %q, but it must be HOST:PORT, such as 127.0.0.1:8096", key, address)
	}
	return nil
}

type log struct {
	Format *string `yaml:"format"`
	Level  *string `yaml:"level"`
}

// Log is how a service writes its own output.
type Log struct {
	JSON  bool
	Level slog.Level
}

func (l log) resolve() (resolved Log, err error) {
	err = errors.Join(setting("log.format", l.Format, func(text string) error {
		if resolved.JSON = text == "json"; !resolved.JSON && text != "text" {
			return errors.New("it must be text or json")
		}
		return nil
	}), setting("log.level", l.Level, func(text string) error {
		if resolved.Level.UnmarshalText([]byte(text)) != nil {
			return errors.New("it must be debug, info, warn or error")
		}
		return nil
	}))
	return resolved, err
}

// Logger writes to w.
func (l Log) Logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.Level}
	if l.JSON {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
