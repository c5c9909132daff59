package consumer

type webState struct{}

func (w *worker) loadWeb() error { return nil }
