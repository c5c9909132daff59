package deployment

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"millrace/internal/catalog"
	"millrace/internal/trouble"
	"millrace/schema"
)

// Diagnose returns what is holding one function up, or why its last transition was given up. It never waits.
func (m *Manager) Diagnose(record *schema.FunctionRecord) (findings schema.Findings) {
	if atRest(record) {
		return givenUp(record)
	}
	outage := m.Outage()
	h := &m.health
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case outage != nil:
		return outage
	case record.WantsWorkers():
		findings = h.absentServices()
	}
	return append(findings, h.diagnose(record)...)
}

// DiagnoseAll is Diagnose for every function, with what they have in common said once.
func (m *Manager) DiagnoseAll() schema.Findings {
	if outage := m.Outage(); outage != nil {
		return outage
	}
	h := &m.health
	h.mu.Lock()
	defer h.mu.Unlock()
	// Anyone may poll /readyz, so this gets at most a hundredth of the time.
	if began := time.Now(); began.After(h.allUntil) {
		h.all = h.diagnoseAll()
		h.allUntil = time.Now().Add(min(100*time.Since(began), time.Second/2))
	}
	return slices.Clone(h.all)
}

func (h *monitor) diagnoseAll() (findings schema.Findings) {
	working := false
	for _, f := range h.functions {
		findings, working = append(findings, h.diagnose(&f.record)...), working || f.record.WantsWorkers()
	}
	slices.SortStableFunc(findings, func(a, b schema.Finding) int { return cmp.Compare(a.Function, b.Function) })
	if working {
		findings = append(h.absentServices(), findings...)
	}
	return findings
}

// Outage returns what keeps JetStream from working. Nothing else can be known meanwhile.
func (m *Manager) Outage() (findings schema.Findings) {
	problems, _ := m.StorageHealth()
	for _, problem := range problems {
		findings = append(findings, stall(problem, adviceStorage))
	}
	h := &m.health
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case findings != nil:
	case !m.JetStream.Conn().IsConnected():
		findings = append(findings, stall("NATS is unreachable", adviceNATS))
	case h.board != nil && time.Since(h.heard) > catalog.HeartbeatLife:
		cause := "JetStream is not storing and delivering heartbeats"
		if err := cmp.Or(h.failure, h.board.Refused()); err != nil {
			cause += ": " + err.Error()
		}
		findings = append(findings, stall(cause, adviceByKind[schema.JetStreamFailing]))
	}
	return findings
}

// atRest means that nothing can go wrong for the function. While a journal's log is not fed, its database keeps the changes.
func atRest(record *schema.FunctionRecord) bool {
	if record.State != schema.Paused {
		return record.State == schema.Undeployed
	}
	d := record.Deployment
	return d == nil || d.Log == nil || !d.Log.Journaled || d.Hold != nil
}

func stall(cause, advice string, lanes ...int) schema.Finding {
	return schema.Finding{Severity: schema.Stalled, Lanes: lanes, Cause: cause, Advice: advice}
}

// givenUp tells why a function has been stopped unasked.
func givenUp(record *schema.FunctionRecord) schema.Findings {
	if held := record.Held(); held != "" {
		return schema.Findings{{Severity: schema.Stalled, Function: record.Function.PrintedName(), Cause: held, Advice: adviceHeld}}
	}
	if record.Problem == "" {
		return nil
	}
	return schema.Findings{{Severity: schema.Failed, Function: record.Function.PrintedName(), Cause: record.Problem, Advice: adviceGivenUp}}
}

func (h *monitor) absent(service schema.Service) bool {
	return len(h.copiesOf(service)) == 0 && h.lasted(catalog.HeartbeatLife)
}

func (h *monitor) absentServices() (findings schema.Findings) {
	for _, service := range []schema.Service{schema.Producer, schema.Consumer} {
		if h.absent(service) {
			findings = append(findings, stall(fmt.Sprintf("no %s is running", service), adviceService))
		}
	}
	return findings
}

// diagnose leaves a vaguer finding out when a more exact one explains it.
func (h *monitor) diagnose(record *schema.FunctionRecord) (findings schema.Findings) {
	if atRest(record) {
		return givenUp(record)
	}
	name := record.Function.PrintedName()
	// The record may be newer than the monitor's copy.
	began := time.Now()
	if f := h.functions[catalog.TextKey(name)]; f != nil && phase(&f.record) == phase(record) {
		began = f.began
	}
	d := cmp.Or(h.deployments[record.Deployment.ID], &deploymentView{})
	findings = h.reported(record, d)
	if record.WantsWorkers() {
		findings = append(findings, h.vacancies(record, d, began)...)
	}
	if findings == nil && record.State == schema.Deployed {
		findings = h.standstills(d)
	} else if findings == nil && record.State != schema.Paused && h.lasted(h.patience()+allowance(record), began) {
		findings = append(findings, stall(fmt.Sprintf("it has been %s for longer than its timeouts allow", record.State), adviceRestart))
	}
	for i := range findings {
		findings[i].Function = name
	}
	return append(givenUp(record), findings...)
}

// allowance is how long a function's own code may hold up a transition.
func allowance(record *schema.FunctionRecord) time.Duration {
	setting := "execution_timeout"
	if record.State == schema.Deploying {
		setting = "on_deploy_timeout"
	}
	return schema.DrainGrace + time.Duration(record.Function.Settings.Int(setting))*time.Second
}

// reported returns what the services and the workers say of a function.
func (h *monitor) reported(record *schema.FunctionRecord, d *deploymentView) (findings schema.Findings) {
	deployment := record.Deployment
	var troubles []schema.Trouble
	if !record.State.Settled() {
		troubles = h.troublesOfAny(schema.Controller, deployment.ID)
	}
	if record.WantsWorkers() || record.State == schema.Paused {
		troubles = slices.Concat(troubles, h.troublesOf(schema.Producer, deployment.Log.ID), h.troublesOf(schema.Producer, deployment.ID))
	}
	if record.WantsWorkers() && deployment.Timers {
		if h.absent(schema.Scheduler) {
			findings = append(findings, stall("no scheduler is running, so timers do not fire", adviceService))
		}
		troubles = append(troubles, h.troublesOfAny(schema.Scheduler, record.Function.Config.Metadata().String())...)
	}
	for _, worker := range d.workers {
		troubles = append(troubles, worker.value.Troubles...)
		if worker.value.Fatal && record.State == schema.Deployed {
			findings = append(findings, stall(worker.value.Problem, adviceFatal))
		}
	}
	for _, t := range trouble.Merge(troubles) {
		findings = append(findings, stall(t.Cause, adviceByKind[t.Kind], t.Lanes...))
	}
	return findings
}

// troublesOf returns none if any copy of the service is managing.
func (h *monitor) troublesOf(service schema.Service, id string) (troubles []schema.Trouble) {
	for _, beat := range h.copiesOf(service) {
		if beat.Troubles[id] == nil {
			return nil
		}
		troubles = append(troubles, beat.Troubles[id]...)
	}
	return troubles
}

// troublesOfAny is for work that the other copies leave to one.
func (h *monitor) troublesOfAny(service schema.Service, id string) (troubles []schema.Trouble) {
	for _, beat := range h.copiesOf(service) {
		troubles = append(troubles, beat.Troubles[id]...)
	}
	return troubles
}
