package consumer

import (
	"context"
	"fmt"

	"millrace/internal/catalog"
	"millrace/internal/store"
	"millrace/internal/tasks"
	"millrace/schema"
)

// rights are what a function may do on its owner's account. The zero value is admin's, and has no limit.
type rights struct {
	owner   schema.UserRef
	granted schema.Roles
}

// takeRights refuses a definition that reaches more than its owner has now. A worker's rights never change afterwards.
func (w *worker) takeRights(record *schema.FunctionRecord) error {
	roles, err := w.catalog.RolesOf(w.alive, record.Owner)
	if err != nil {
		return err
	}
	if lacking := roles.Lacking(record.Function.Needs().With(record.Deployment.Grants...)...); lacking != nil {
		return fmt.Errorf("the function's owner %s does not have %s", record.Owner.Name, lacking)
	}
	// A run is paused when one of its Grants is lost, so it may use no other role.
	if w.rights = (rights{record.Owner, record.Deployment.Grants}); record.Deployment.Grants == nil {
		w.rights.granted = roles
	}
	return nil
}

// followOwner pauses the function once its owner loses a role that it needs.
// The API does so too, but may die between storing the user and that.
func (w *worker) followOwner(owner schema.UserRef) error {
	if owner == (schema.UserRef{}) {
		return nil
	}
	warn := tasks.Warn(w.logger, "checking the owner's roles")
	check := func(ctx context.Context) error {
		_, err := w.catalog.PauseIfUngranted(ctx, w.FunctionKey)
		return err
	}
	go func() {
		_ = tasks.Retry(w.alive, warn, func() error {
			return w.catalog.Users().Watch(w.alive, catalog.TextKey(owner.Name), func(*catalog.Entry[schema.User]) {
				_ = tasks.Retry(w.alive, warn, func() error { return check(w.alive) })
			})
		})
	}()
	return check(w.alive)
}

// admit lets a query go to a bucket's cluster or a connection. What it may do there is for the database to say.
func (r rights) admit(q *store.Query, bucket string) error {
	if r.owner == (schema.UserRef{}) || r.granted.Cover(schema.NewRole(schema.RoleEventingAdmin)) {
		return nil
	}
	if needed := schema.NewRole(schema.RoleQuerier, bucket); !r.granted.Cover(needed) {
		return &store.QueryError{Message: fmt.Sprintf("The function was started without the role %s of its owner %s, so it may not run this query", needed, r.owner.Name)}
	}
	q.OnBehalfOf = r.owner.Name
	return nil
}
