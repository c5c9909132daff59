package script

import "time"

// Action is why OnDeploy is called.
type Action struct {
	// Reason is "Deploy" or "Resume", and Delay the time since the pause.
	Reason string
	Delay  time.Duration
}

// RunOnDeploy calls OnDeploy and fails as Run does. From then on the Runtime is
// under on_deploy_timeout, so it must handle no event.
func (r *Runtime) RunOnDeploy(action Action) error {
	e := r.engine
	e.watch.timeout.Store(r.program.function.Settings.Int("on_deploy_timeout") * int64(time.Second))
	return e.invoke(func() error {
		handler, err := e.entryPoint(onDeploy)
		if err != nil {
			return err
		}
		_, err = handler(e.vm.GlobalObject(), e.objectOf("reason", action.Reason, "delay", action.Delay.Milliseconds()))
		return err
	})
}
