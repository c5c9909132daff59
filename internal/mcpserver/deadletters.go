package mcpserver

import (
	"cmp"
	"context"

	"millrace/internal/api/wire"
	"millrace/internal/client"
)

type letterFilter struct {
	named
	Key   string `json:"key,omitempty" jsonschema:"Only those of this document."`
	Group string `json:"error,omitempty" jsonschema:"Only those of one error, by the id that the totals give it."`
}

type listArguments struct {
	letterFilter
	Limit uint32 `json:"limit,omitempty" jsonschema:"How many events to list: 20 by default, and at most 200."`
}

func listDeadLetters(ctx context.Context, rest *client.Client, a listArguments) (any, error) {
	filter := client.DeadLetterFilter{Key: a.Key, Group: a.Group, Limit: min(cmp.Or(a.Limit, 20), 200)}
	groups, err := rest.DeadLetterGroups(ctx, a.printed(), filter)
	if err != nil {
		return nil, err
	}
	total := 0
	for _, group := range groups {
		total += group.Count
	}
	letters, err := rest.DeadLetters(ctx, a.printed(), filter)
	return map[string]any{"count": total, "errors": groups[:min(len(groups), int(filter.Limit))], "letters": letters}, err
}

type letterArguments struct {
	named
	Letter string `json:"letter" jsonschema:"Its id, from the list."`
}

func getDeadLetter(ctx context.Context, rest *client.Client, a letterArguments) (any, error) {
	return rest.DeadLetter(ctx, a.printed(), a.Letter)
}

type selection struct {
	letterFilter
	Letters    []string `json:"letters,omitempty" jsonschema:"Only these ids."`
	Superseded bool     `json:"superseded,omitempty" jsonschema:"Only those whose document has changed since."`
	All        bool     `json:"all,omitempty" jsonschema:"Every one, in place of any filter."`
}

func (s *selection) selector(force bool) wire.DeadLetterSelector {
	return wire.DeadLetterSelector{Letters: s.Letters, Key: s.Key, Group: s.Group, Superseded: s.Superseded, All: s.All, Force: force}
}

type retryArguments struct {
	selection
	Force bool `json:"force,omitempty" jsonschema:"Also run those whose document has changed since."`
}

func retryDeadLetters(ctx context.Context, rest *client.Client, a retryArguments) (any, error) {
	return rest.RetryDeadLetters(ctx, a.printed(), a.selector(a.Force))
}

type dropArguments struct {
	selection
	confirmed
}

func dropDeadLetters(ctx context.Context, rest *client.Client, a dropArguments) (any, error) {
	if !a.Confirm {
		return nil, errUnconfirmed
	}
	return rest.DropDeadLetters(ctx, a.printed(), a.selector(false))
}
