package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
)

// The two settings that ask for a lifecycle state. They are never stored: the
// record's State is the truth.
const (
	DeploymentStatus = "deployment_status"
	ProcessingStatus = "processing_status"
)

// StreamBoundary is the setting that says where a fresh deploy starts, and its values.
const (
	StreamBoundary     = "dcp_stream_boundary"
	BoundaryEverything = "everything"
	BoundaryFromNow    = "from_now"
)

type settingRule struct {
	// fallback is nil for a setting that is absent unless given.
	fallback any
	// check returns the value in its one stored spelling, or what it must be.
	check func(value any) (any, error)
	// live settings may change while the function is deployed.
	live bool
}

type rules map[string]settingRule

// settingRules leaves out Couchbase's internal tuning, which is kept like any unknown key.
var settingRules = rules{
	DeploymentStatus: {check: isA[bool]("true or false"), live: true},
	ProcessingStatus: {check: isA[bool]("true or false"), live: true},
	StreamBoundary: choice(BoundaryEverything, BoundaryFromNow).
		orSpelled(map[string]string{"from_prior": BoundaryEverything, "from now": BoundaryFromNow}),
	"description":                 text().whileDeployed(),
	"log_level":                   choice("INFO", "ERROR", "WARNING", "DEBUG", "TRACE").whileDeployed(),
	"execution_timeout":           integer(60, 1, math.MaxInt32),
	"on_deploy_timeout":           integer(60, 1, math.MaxInt32),
	"language_compatibility":      choice("7.2.0", "6.6.2", "6.5.0", "6.0.0"),
	"worker_count":                integer(1, 1, math.MaxInt16),
	"cpp_worker_thread_count":     integer(2, 1, math.MaxInt16),
	"n1ql_consistency":            choice("none", "request"),
	"n1ql_prepare_all":            boolean(false),
	"handler_headers":             lines("'use strict';"),
	"handler_footers":             lines(),
	"timer_context_size":          integer(1024, 20, 20<<20).whileDeployed(),
	"curl_max_allowed_resp_size":  integer(100, 0, math.MaxInt32),
	"bucket_cache_size":           integer(64<<20, 20<<20, 1<<40),
	"bucket_cache_age":            integer(1000, 1, math.MaxInt32),
	"durability":                  choice("none", "majority", "majorityAndPersistActive", "persistToMajority"),
	"lcb_inst_capacity":           integer(10, 1, math.MaxInt16),
	"retry_count":                 integer(0, 0, 1000),
	"retry_backoff":               integer(1000, 0, 3600_000),
	"on_error":                    choice("dead_letter", "skip"),
	"on_truncate":                 choice("continue", "hold"),
	"fail_on_curl_error":          boolean(false),
	"memory_limit":                integer(1024, 128, 1<<20),
	"lcb_timeout":                 integer(5, 1, math.MaxInt32),
	"lcb_retry_count":             integer(0, 0, math.MaxInt32),
	"checkpoint_interval":         {check: between(1, math.MaxInt32)},
	"app_log_max_size":            integer(40<<20, 1024, 1<<40),
	"app_log_max_files":           integer(10, 1, math.MaxInt16),
	"app_log_dir":                 text(),
	"enable_applog_rotation":      boolean(true),
	"allow_transaction_mutations": boolean(false),
	"allow_sync_documents":        boolean(true),
	"cursor_aware":                boolean(false),
	"cursor_checkpoint_timeout":   integer(60, 1, math.MaxInt32),
}

// Normalized returns a checked copy with every default filled in. Null means absent.
func (s Settings) Normalized() (Settings, error) { return settingRules.normalize("settings.", s) }

func (r rules) normalize(prefix string, s map[string]any) (map[string]any, error) {
	normal := map[string]any{}
	for name, rule := range r {
		if rule.fallback != nil {
			normal[name] = rule.fallback
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s)) {
		value := s[name]
		if value == nil {
			continue
		}
		if rule, known := r[name]; known {
			var err error
			if value, err = rule.check(value); err != nil {
				given, _ := json.Marshal(s[name])
				return nil, fmt.Errorf("%s%s is %s, but must be %w", prefix, name, given, err)
			}
		}
		normal[name] = value
	}
	return normal, nil
}

// NeedingPause lists the settings that differ in next and may not change while deployed.
// A definition stored before a setting existed has its default.
func (s Settings) NeedingPause(next Settings) []string {
	both := Settings{}
	maps.Copy(both, s)
	maps.Copy(both, next)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool {
		return settingRules[name].live || reflect.DeepEqual(setting[any](s, name), setting[any](next, name))
	})
}

func boolean(fallback bool) settingRule {
	return settingRule{fallback: fallback, check: isA[bool]("true or false")}
}

func text() settingRule { return settingRule{fallback: "", check: isA[string]("a string")} }

func integer(fallback, least, most float64) settingRule {
	return settingRule{fallback: fallback, check: between(least, most)}
}

func lines(fallback ...any) settingRule {
	return settingRule{fallback: append([]any{}, fallback...), check: func(value any) (any, error) {
		items, ok := value.([]any)
		if !ok || slices.ContainsFunc(items, func(item any) bool { _, isText := item.(string); return !isText }) {
			return nil, errors.New("a list of strings")
		}
		return value, nil
	}}
}

// choice takes its options in any letter case. The first is the default, which
// Couchbase 8 exports as an empty string.
func choice(options ...string) settingRule {
	return settingRule{fallback: options[0], check: func(value any) (any, error) {
		given, isText := value.(string)
		for _, option := range options {
			if isText && (given == "" || strings.EqualFold(given, option)) {
				return option, nil
			}
		}
		return nil, fmt.Errorf("one of %q", options)
	}}
}

func (r settingRule) orSpelled(synonyms map[string]string) settingRule {
	check := r.check
	r.check = func(value any) (any, error) {
		given, _ := value.(string)
		if usual, ok := synonyms[strings.ToLower(given)]; ok {
			return usual, nil
		}
		return check(value)
	}
	return r
}

func (r settingRule) whileDeployed() settingRule {
	r.live = true
	return r
}

func isA[T any](kind string) func(any) (any, error) {
	return func(value any) (any, error) {
		if _, ok := value.(T); !ok {
			return nil, errors.New(kind)
		}
		return value, nil
	}
}

func between(least, most float64) func(any) (any, error) {
	return func(value any) (any, error) {
		number, ok := value.(float64)
		if !ok || number != math.Trunc(number) || number < least || number > most {
			return nil, fmt.Errorf("a whole number from %.0f to %.0f", least, most)
		}
		return value, nil
	}
}

// IsSetting reports whether a function's setting is one that is checked, and not merely kept.
func IsSetting(name string) bool {
	_, known := settingRules[name]
	return known
}
