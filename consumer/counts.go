package consumer

import "millrace/schema"

// counts is what one event's calls have added to the statistics. They are few, and a map would cost more than the calls.
type counts []count

type count struct {
	name  schema.Counter
	times uint64
}

func (c *counts) add(name schema.Counter) {
	for i := range *c {
		if (*c)[i].name == name {
			(*c)[i].times++
			return
		}
	}
	*c = append(*c, count{name, 1})
}

func (c counts) of(name schema.Counter) uint64 {
	for _, count := range c {
		if count.name == name {
			return count.times
		}
	}
	return 0
}

// addedTo adds the counts to counters, which it makes if they are nil.
func (c counts) addedTo(counters schema.Counters) schema.Counters {
	if counters == nil {
		counters = schema.Counters{}
	}
	for _, count := range c {
		counters[count.name] += count.times
	}
	return counters
}
