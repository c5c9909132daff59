package schema

import (
	"errors"
	"slices"
)

// Ids become parts of subjects, keys and stream names.
var (
	isID  = Matcher(`^[a-z0-9]{1,64}$`)
	isKey = Matcher(`^[-/_=a-zA-Z0-9]+(\.[-/_=a-zA-Z0-9]+)*$`)
)

// backupCheck holds a backup's lines to what the services take for granted in the catalog.
type backupCheck struct {
	logs map[string]Log
	// seen has the ids of functions.
	seen               map[string]bool
	functions, letters int
	ended              bool
}

func (c *backupCheck) line(line *BackupLine) error {
	var valid bool
	switch {
	case c.ended, c.letters > 0 && line.Letter == nil && !line.End:
		return errors.New("it is out of order")
	case line.Record != nil:
		valid = isKey(line.Record.Key) && len(line.Record.Value) > 0
	case line.Log != nil:
		valid = c.log(line.Log)
	case line.Function != nil:
		valid = c.function(line.Function)
	case line.Letter != nil:
		valid = c.seen[line.Letter.Function] && line.Letter.Letter.Change.Collection != nil
		c.letters++
	default:
		valid, c.ended = line.End, true
	}
	if !valid {
		return errors.New("its fields do not agree")
	}
	return nil
}

func (c *backupCheck) log(saved *BackupLog) bool {
	log := saved.Record.Log
	if !isKey(saved.Key) || !isID(log.ID) || log.Lanes < 1 || log.Lanes != len(saved.Ends) || log.Partitions > 1<<16 {
		return false
	}
	for lane, end := range saved.Ends {
		if len(end) != len(log.PartitionsOf(lane)) {
			return false
		}
	}
	c.logs[log.ID] = log
	return true
}

func (c *backupCheck) function(saved *BackupFunction) bool {
	record, deployment := &saved.Record, saved.Record.Deployment
	if !isID(record.ID) || c.seen[record.ID] || record.Function.Name == "" {
		return false
	}
	c.seen[record.ID] = true
	c.functions++
	switch {
	case deployment == nil:
		return record.State == Undeployed && saved.Lanes == nil
	case !isID(deployment.ID) || !slices.Contains([]State{Deploying, Deployed, Pausing, Paused, Undeploying}, record.State):
		return false
	case deployment.Log == nil:
		return record.State != Deployed && saved.Lanes == nil
	}
	log, listed := c.logs[deployment.Log.ID]
	for number, lane := range saved.Lanes {
		if !listed || lane.Lane != number || lane.Deployment != deployment.ID || len(lane.Positions) != len(log.PartitionsOf(number)) {
			return false
		}
	}
	return listed && len(saved.Lanes) == log.Lanes
}
