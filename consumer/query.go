package consumer

import "context"

type queryState struct{}

func (w *worker) connectQueries(context.Context) error { return nil }

func (w *worker) checkQueryServices() {}
