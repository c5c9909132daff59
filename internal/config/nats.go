package config

import (
	"errors"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"millrace/internal/broker"
	"millrace/internal/certs"
)

type nats struct {
	URLs            []string `yaml:"urls"`
	Token           `yaml:",inline"`
	User            string `yaml:"user"`
	Password        `yaml:",inline"`
	CredentialsFile string `yaml:"credentials_file"`
	CAFile          string `yaml:"ca_file"`
	certs.Pair      `yaml:",inline"`
	Replicas        *string `yaml:"replicas"`
	SyncInterval    *string `yaml:"sync_interval"`
}

// These two are JetStream's own.
const (
	maxReplicas         = 5
	defaultSyncInterval = 2 * time.Minute
)

func (n nats) durability() (replicas int, syncInterval time.Duration, err error) {
	replicas, syncInterval = 1, defaultSyncInterval
	err = errors.Join(setting("nats.replicas", n.Replicas, func(text string) (err error) {
		if replicas, err = strconv.Atoi(text); err != nil || replicas < 1 || replicas > maxReplicas {
			return fmt.Errorf("it must be a number from 1 to %d", maxReplicas)
		}
		return nil
	}), setting("nats.sync_interval", n.SyncInterval, func(text string) (err error) {
		if syncInterval, err = time.ParseDuration(text); text != "always" && (err != nil || syncInterval <= 0) {
			return errors.New("it must be as in the servers' config: always, or a duration such as 10s")
		}
		return nil
	}))
	return replicas, syncInterval, err
}

func (n nats) resolve(getenv func(string) string) (address broker.Address, err error) {
	if reflect.ValueOf(n).IsZero() {
		return address, nil
	}
	address = broker.Address{URL: strings.Join(n.URLs, ","), User: n.User, CredentialsFile: n.CredentialsFile, CAFile: n.CAFile, Certificate: n.Pair}
	if address.Replicas, address.SyncInterval, err = n.durability(); err != nil {
		return address, err
	}
	if address.Token, err = Password(n.Token).Read("token", getenv); err == nil {
		address.Password, err = n.Read("password", getenv)
	}
	ways := slices.DeleteFunc([]string{address.Token, n.User, n.CredentialsFile}, func(way string) bool { return way == "" })
	switch {
	case err != nil:
		return address, fmt.Errorf("nats: %w", err)
	case len(n.URLs) == 0:
		return address, errors.New("nats.urls is missing: name the servers, or leave all of nats out to embed JetStream")
	case len(ways) > 1:
		return address, errors.New("nats: give only one of token, user and credentials_file")
	case (n.User == "") != (address.Password == ""):
		return address, errors.New("nats: user and password go together")
	}
	for i, text := range n.URLs {
		server, err := url.Parse(text)
		if err != nil || (server.Scheme != "nats" && server.Scheme != "tls") || server.Hostname() == "" ||
			strings.TrimSuffix(text, "/") != server.Scheme+"://"+server.Host || strings.Contains(text, ",") {
			return address, fmt.Errorf("nats.urls[%d] must be nats://HOST:PORT or tls://HOST:PORT; a token, user or password has a key of its own", i)
		}
	}
	return address, n.checkTLS()
}
