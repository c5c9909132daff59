package storage

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go/jetstream"

	"millrace/internal/applog"
	"millrace/internal/catalog"
	"millrace/internal/eventlog"
	"millrace/internal/tasks"
	"millrace/schema"
)

const (
	budgetCheckEvery = 500 * time.Millisecond
	// Under any pressure, a function keeps this much of its application log, and a log this much of its unread frames.
	keptLines, KeptUnread = 64 << 10, 256 << 10
	// crowdedQueueBytes still lets a catch-up advance.
	crowdedQueueBytes = 256 << 10
)

// Keeper holds all of JetStream's data within the budget, and within what the disk can spare.
type Keeper struct {
	JetStream jetstream.JetStream
	Catalog   *catalog.Catalog
	Disk      *Disk
	// Limits may leave Budget to its default. Window and LogSize are only reported: the producer keeps them.
	Limits Limits
	Logger *slog.Logger

	// crowded means that unread frames were, or would be, the next to go.
	crowded atomic.Bool
	// overBudget is the warning that nothing more can be given up.
	overBudget atomic.Pointer[string]
}

func (k *Keeper) budget() uint64 {
	return cmp.Or(k.Limits.Budget, min(k.Disk.space.Load().size/4, maxDefaultBudget))
}

// allowance is the budget, or less if that would give the disk back its margin.
func (k *Keeper) allowance(used uint64) uint64 {
	free, marks := k.Disk.free()
	if free < marks.low {
		return min(k.budget(), over(used, marks.low-free))
	}
	return k.budget()
}

// QueueBytes is the size at which a catch-up queue takes no more frames. A queue
// cannot be trimmed from outside, so all of a function's may fill only a quarter of the budget.
func (k *Keeper) QueueBytes() int {
	size := int(min(k.budget()/4/schema.DefaultLanes, eventlog.QueueBytes))
	if k.crowded.Load() {
		return min(size, crowdedQueueBytes)
	}
	return size
}

// Crowded reports whether unread frames are the next to go.
func (k *Keeper) Crowded() bool { return k.crowded.Load() }

// Health reads only memory. A problem has stopped all work, and a warning has not.
func (k *Keeper) Health() (problems, warnings []string) {
	free, marks := k.Disk.free()
	if full := k.Disk.Full(); full != nil {
		problems = append(problems, fmt.Sprintf("%v: work goes on once %s is free", full, humanize.IBytes(marks.resume)))
	} else if free < marks.low {
		warnings = append(warnings, fmt.Sprintf("%s has less than %s free: replay history and old log lines are being dropped, and work stops at %s",
			k.Disk.volume, humanize.IBytes(marks.low), humanize.IBytes(marks.full)))
	}
	if text := k.overBudget.Load(); text != nil {
		warnings = append(warnings, *text)
	}
	return problems, warnings
}

// Run gives up data as needed, until ctx ends.
func (k *Keeper) Run(ctx context.Context) { k.check(ctx, k.readFrames, k.logLines, k.unreadFrames) }

// Observe keeps Health up to date in a process that leaves Run to another.
func (k *Keeper) Observe(ctx context.Context) { k.check(ctx) }

// A remedy lists the owners of one kind of data.
type remedy func(context.Context, *census) []owner

func (k *Keeper) check(ctx context.Context, remedies ...remedy) {
	warn := tasks.Warn(k.Logger, "keeping to the storage budget")
	for tasks.Tick(ctx, budgetCheckEvery) == nil {
		// A trim must write before it frees anything.
		if k.Disk.Stuck() {
			continue
		}
		if err := k.relieve(ctx, remedies); err != nil && ctx.Err() == nil && k.Disk.Full() == nil {
			warn(err)
		}
	}
}

// An owner is something that can be made smaller. shrink returns its new size.
type owner struct {
	size   uint64
	shrink func(target uint64) (uint64, error)
}

// relieve gives up what costs least first.
func (k *Keeper) relieve(ctx context.Context, remedies []remedy) error {
	account, err := k.JetStream.AccountInfo(ctx)
	if err != nil {
		return err
	}
	// The account's figure is cheap, but includes the streams of other programs.
	used := account.Store / k.Disk.replicas
	if used > k.allowance(used) {
		c, err := k.count(ctx)
		if err != nil {
			return err
		}
		used = c.total
	}
	allowed := k.allowance(used)
	if used <= allowed {
		k.crowded.Store(false)
		k.overBudget.Store(nil)
		return nil
	}
	for _, owners := range remedies {
		c, err := k.count(ctx)
		if err != nil || c.total <= allowed {
			return err
		}
		if err := takeFromLargest(owners(ctx, c), c.total-allowed+headroom(allowed)); err != nil {
			return err
		}
	}
	c, err := k.count(ctx)
	if err == nil {
		k.noteExcess(c, allowed)
	}
	return err
}

// takeFromLargest spares a quiet owner's history for as long as a busy one has some to give.
func takeFromLargest(owners []owner, excess uint64) error {
	slices.SortFunc(owners, func(a, b owner) int { return cmp.Compare(b.size, a.size) })
	for _, o := range owners {
		if excess == 0 || o.size == 0 {
			break
		}
		size, err := o.shrink(over(o.size, excess))
		if err != nil {
			return err
		}
		excess = over(excess, over(o.size, size))
	}
	return nil
}

func (k *Keeper) readFrames(ctx context.Context, c *census) []owner {
	return k.frames(ctx, c, false, 0)
}

func (k *Keeper) unreadFrames(ctx context.Context, c *census) []owner {
	k.crowded.Store(true)
	return k.frames(ctx, c, true, KeptUnread)
}

func (k *Keeper) frames(ctx context.Context, c *census, unread bool, kept uint64) (owners []owner) {
	for _, record := range c.logs {
		log := Log{record.Log, k.JetStream, k.Catalog}
		owners = append(owners, owner{c.bytes[logKind][log.ID], func(target uint64) (uint64, error) {
			return log.shrink(ctx, max(target, kept), unread)
		}})
	}
	return owners
}

func (k *Keeper) logLines(ctx context.Context, c *census) (owners []owner) {
	for function, size := range c.bytes[appLogKind] {
		owners = append(owners, owner{size, func(target uint64) (uint64, error) {
			return applog.Shrink(ctx, k.JetStream, function, max(target, keptLines))
		}})
	}
	return owners
}

// noteExcess speaks up if what can never be given up is too much by itself.
func (k *Keeper) noteExcess(c *census, allowed uint64) {
	letters := c.sum(deadLetterKind)
	// Logs and queues that are busy have grown again by now, and will shrink again.
	if c.total-c.sum(logKind)-c.sum(queueKind) <= allowed || letters == 0 {
		k.overBudget.Store(nil)
		return
	}
	cause, remedy := "storage is over its budget of "+humanize.IBytes(k.budget()), "raise the budget"
	if allowed < k.budget() {
		cause, remedy = "the disk is low", "free other space"
	}
	text := cause + ", and only dead letters are left, which are never dropped: they take " + humanize.IBytes(letters)
	if len(c.functions) > 0 {
		largest := slices.MaxFunc(c.functions, func(a, b schema.FunctionRecord) int {
			return cmp.Compare(c.bytes[deadLetterKind][a.ID], c.bytes[deadLetterKind][b.ID])
		})
		text += ", most of all those of " + largest.Function.PrintedName()
	}
	text += ". Retry or drop them, or " + remedy + "; until then nothing can be replayed"
	if k.overBudget.Swap(&text) == nil {
		k.Logger.Error(text)
	}
}
