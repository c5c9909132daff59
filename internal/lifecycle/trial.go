package lifecycle

import (
	"context"

	"millrace/schema"
)

// PrepareTrial checks a definition that is to run without being saved. It takes in no
// stored secret, and masks any of its own: such a run makes no call.
// permit is asked first, so that a caller who may not run it does not learn which keyspaces exist.
func (s *Service) PrepareTrial(ctx context.Context, fn schema.Function, permit func(*schema.Function) error) (schema.Function, error) {
	fn, err := s.prepare(ctx, fn, &schema.Function{})
	if err == nil {
		err = permit(&fn)
	}
	if err != nil {
		return fn, err
	}
	fn.Config.URLs = (&schema.FunctionRecord{Function: fn}).Published().Config.URLs
	keyspaces := []schema.Keyspace{fn.Config.Source()}
	for _, binding := range fn.Config.Buckets {
		keyspaces = append(keyspaces, binding.Keyspace())
	}
	return fn, s.CheckKeyspaces(ctx, keyspaces...)
}
